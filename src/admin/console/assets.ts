import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';

function load(name: string, type: string): { route: string; type: string; bytes: Buffer; version: string } {
  const bytes = readFileSync(new URL(name, import.meta.url));
  const version = createHash('sha256').update(bytes).digest('hex').slice(0, 12);
  return { route: `/${name}`, type, bytes, version };
}

/** A page names each with its version, so a browser can keep it. */
export const assets = {
  style: load('console.css', 'text/css; charset=utf-8'),
  icon: load('icon.svg', 'image/svg+xml'),
};
