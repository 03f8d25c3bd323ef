import { randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { generateKey } from '../../store/channels/keyring.js';
import { NotifyError } from '../../base/errors.js';
import { settingVariables, type Environment } from '../../base/settings.js';

export const DATA_FOLDER = '.data';
const STATE_FILE = 'state.json';

const newSecret = (): string => randomBytes(24).toString('hex');

const stateSchema = z.object({
  key: z.string().default(generateKey),
  adminToken: z.string().default(newSecret),
  webhookSecret: z.string().default(newSecret),
  redisPort: z.int().optional(),
  exampleChannel: z.string().optional(),
});

/** What one start of `dev` leaves for the next. */
export type State = z.infer<typeof stateSchema>;

/** Writes a whole file into the data folder, for its owner alone, and gives its path. */
export function writeDataFile(name: string, text: string): string {
  const path = join(DATA_FOLDER, name);
  mkdirSync(DATA_FOLDER, { recursive: true, mode: 0o700 });
  writeFileSync(`${path}.new`, text, { mode: 0o600 });
  renameSync(`${path}.new`, path);
  return path;
}

export function readState(): State {
  const path = join(DATA_FOLDER, STATE_FILE);
  const text = existsSync(path) ? readFileSync(path, 'utf8') : '{}';
  try {
    return stateSchema.parse(JSON.parse(text));
  } catch {
    throw new NotifyError('invalid_settings', `${path} is damaged. Delete ${DATA_FOLDER} to start afresh.`);
  }
}

export function writeState(state: State): void {
  writeDataFile(STATE_FILE, `${JSON.stringify(state, null, 2)}\n`);
}

/** A .env file has no escapes, so a value goes inside a kind of quote that it does not hold. */
export function toSettingsFile(environment: Environment): string {
  const lines = settingVariables.flatMap((name) => {
    const value = environment[name]?.trim();
    if (!value) return [];
    const quote = ["'", '"'].find((mark) => !value.includes(mark));
    if (quote === undefined) {
      throw new NotifyError(
        'invalid_settings',
        `${name} holds both kinds of quote, which dev cannot write to a file.`,
      );
    }
    return `${name}=${quote}${value}${quote}\n`;
  });
  return `# Written anew at each start of dev.\n${lines.join('')}`;
}
