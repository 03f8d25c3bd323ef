import { readFileSync } from 'node:fs';

const REQUIRE = /\brequire\('([a-z/]+)\/([a-z-]+)'\)/g;
// As StyLua lays it out, from the margin to the next `end` at the margin.
const TOP_LEVEL_FUNCTION = /^(?:local function (\w+)|function \w+(\.\w+))\(.*?^end$/gms;
const COMMENT_LINE = /^ *--.*$/gm;

function read(path: string): string {
  return readFileSync(new URL(`../${path}.lua`, import.meta.url), 'utf8').replace(COMMENT_LINE, '');
}

/**
 * Redis has no `require`, so this puts before a script each module that it needs, once and in a scope of its own.
 * The module `<folder>/<name>` is the file `<folder>/lua/includes/<name>.lua`.
 */
export function link(script: string): string {
  const modules = new Map<string, string>();
  const resolve = (text: string): string =>
    text.replace(REQUIRE, (_call, folder: string, name: string) => {
      const variable = `${folder}_${name}`.replace(/\W/g, '_');
      if (!modules.has(variable)) modules.set(variable, resolve(read(`${folder}/lua/includes/${name}`)));
      return variable;
    });
  const body = resolve(script);
  return [...[...modules].map(([name, text]) => `local ${name} = (function() ${text} end)()`), body].join(
    '\n',
  );
}

/** Redis makes every function anew at each call, so those whose names appear nowhere else are left out. */
function withoutUnused(source: string): string {
  const counts = new Map<string, number>();
  for (const [name] of source.matchAll(/\.?\w+/g)) counts.set(name, (counts.get(name) ?? 0) + 1);
  const shorter = source.replace(TOP_LEVEL_FUNCTION, (text, local?: string, field?: string) =>
    counts.get(local ?? field ?? '') === 1 ? '' : text,
  );
  return shorter === source ? source : withoutUnused(shorter);
}

/** The script `<folder>/<name>` is the file `<folder>/lua/<name>.lua`. */
export function readScript(name: string): string {
  return withoutUnused(link(read(name.replace(/[^/]+$/, 'lua/$&'))));
}
