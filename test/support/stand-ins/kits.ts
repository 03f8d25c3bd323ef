import { readdirSync } from 'node:fs';
import type { Kit } from './stand-in.js';

const files = readdirSync(new URL('.', import.meta.url)).filter((name) => !/^(kits|index)\./.test(name));

/** By channel type: the `kit` that the file of that name exports. */
export const kits: Record<string, Kit> = {};
for (const file of files) {
  const type = file.replace(/\.ts$/, '');
  const { kit } = await import(`./${type}.js`);
  if (kit) kits[type] = kit;
}
