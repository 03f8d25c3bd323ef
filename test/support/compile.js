import { mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build } from 'esbuild';

// A module finds its Lua and its assets beside its source.
const keepLocations = {
  name: 'keep-locations',
  setup(bundler) {
    bundler.onLoad({ filter: /\.ts$/ }, async ({ path }) => {
      const text = await readFile(path, 'utf8');
      const contents = text.replaceAll('import.meta.url', JSON.stringify(pathToFileURL(path)));
      return { contents, loader: 'ts' };
    });
  },
};

/**
 * Bundles the command line and the library of `root` into `target`. The tests start hundreds of processes,
 * and one takes a third of the CPU that way. test/e2e/package.test.ts runs the modules as they are shipped.
 */
export async function compile(root, target = root, programs = []) {
  await build({
    entryPoints: ['src/cli/main.ts', 'src/index.ts', ...programs].map((path) => join(root, path)),
    outbase: root,
    outdir: target,
    bundle: true,
    splitting: true,
    format: 'esm',
    platform: 'node',
    target: 'es2023',
    // The first has files of its own to find, and a test watches whether the second is loaded.
    external: ['@bull-board/*', '@opentelemetry/*'],
    banner: { js: "const require = process.getBuiltinModule('module').createRequire(import.meta.url);" },
    plugins: [keepLocations],
  });
}

/** Jest's global setup. */
export default async function compileOnce(_globalConfig, { rootDir }) {
  const target = mkdtempSync(join(tmpdir(), 'notify-compiled-'));
  process.once('exit', () => rmSync(target, { recursive: true }));
  writeFileSync(join(target, 'package.json'), '{ "type": "module" }');
  symlinkSync(join(rootDir, 'node_modules'), join(target, 'node_modules'));
  await compile(rootDir, target, ['test/support/hasty-worker.ts']);
  process.env.TEST_COMPILED_ROOT = target;
}
