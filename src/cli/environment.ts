import { readFile } from 'node:fs/promises';
import { parseEnv } from 'node:util';
import type { Environment } from '../runtime/settings.js';

export async function readEnvironment(path: string | undefined): Promise<Environment> {
  return path === undefined ? process.env : { ...parseEnv(await readFile(path, 'utf8')), ...process.env };
}
