import { readFileSync } from 'node:fs';
import { parseEnv } from 'node:util';
import { parseAllDocuments } from 'yaml';

export const SHUTDOWN_MARGIN_SECONDS = 10;

export const secrets = {
  NOTIFY_ENCRYPTION_KEYS: Buffer.alloc(32, 1).toString('base64'),
  NOTIFY_ADMIN_TOKEN: 'a-token-for-this-test',
};

export const read = (path: string) => readFileSync(new URL(`../../${path}`, import.meta.url), 'utf8');

export const readYaml = (path: string) =>
  parseAllDocuments(read(path), { merge: true }).map((document) => document.toJS());

export const example = read('.env.example');

/** The variables of .env.example, with the commented-out ones switched on. */
export const exampleValues = parseEnv(example.replace(/^# (?=[A-Z_]+=)/gm, '')) as Record<string, string>;
