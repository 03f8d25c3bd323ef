import { parseEnv } from 'node:util';
import { NotifyError } from '../base/errors.js';
import { settingVariables, unknownVariables, type Environment } from '../base/settings.js';
import { readLines } from './input/lines.js';
import { readFileBytes } from './input/source.js';

const ASSIGNMENT = /^(?:export\s+)?([a-z_][\w.-]*)\s*=(.*)$/i;
// Programs disagree on what any other value means: Node ends `pa#ss` at the #, and Compose does not.
const PLAIN_VALUE = /^(?:\s*("[^"]*"|'[^']*'|[^\s"'`#‘’“”][^#]*)(?:(?: |(?<=["'])\s)\s*#.*)?)?$/;
// Compose replaces a variable anywhere but in single quotes, and knows more escapes than Node.
const SPECIAL = /^(?!').*\$[a-z_{$]|^".*\\|^'.*\\'$/i;

function mistakeIn(name: string, value: string): string | undefined {
  if (settingVariables.includes(name) || name.startsWith('OTEL_')) {
    const [whole, bare = ''] = PLAIN_VALUE.exec(value) ?? [];
    if (whole === undefined)
      return `Put the whole value of ${name} in one pair of straight quotes, and any comment on a line of its own.`;
    return SPECIAL.test(bare)
      ? `${name} holds a $ or \\, which Compose would replace and this command would not. Write the value itself, in single quotes.`
      : undefined;
  }
  const isOurs =
    unknownVariables({ [name]: value }).length > 0 || settingVariables.includes(name.toUpperCase());
  return isOurs ? `${name} is not a setting. Check its spelling against .env.example.` : undefined;
}

/** Reads a .env file a line at a time: given several, Node 20's parseEnv loses the setting after a stray one. */
export async function parseSettingsFile(source: AsyncIterable<Buffer>): Promise<Environment> {
  const settings: Environment = {};
  function refuse(line: number, mistake: string): never {
    throw new NotifyError('invalid_settings', `The settings file is wrong at line ${line}. ${mistake}`);
  }
  for await (const lines of readLines(source)) {
    for (const { number, text, problem } of lines) {
      if (problem !== undefined) refuse(number, problem);
      for (const line of text.split('\r').map((part) => part.trim())) {
        if (line === '' || line.startsWith('#')) continue;
        const [, name, value = ''] = ASSIGNMENT.exec(line) ?? [];
        if (name === undefined) refuse(number, 'Write NAME=value on one line, or start a comment with #.');
        const mistake = mistakeIn(name, value);
        if (mistake !== undefined) refuse(number, mistake);
        Object.assign(settings, parseEnv(`${name}=${value.trim()}\n`));
      }
    }
  }
  return settings;
}

/** The real environment, over the settings file if there is one. An empty variable counts as unset. */
export async function readEnvironment(path: string | undefined): Promise<Environment> {
  if (path === undefined) return process.env;
  const given = Object.entries(process.env).filter(([, value]) => value?.trim());
  const environment = { ...(await parseSettingsFile(readFileBytes(path))), ...Object.fromEntries(given) };
  // OpenTelemetry reads its variables from the process alone.
  for (const [name, value] of Object.entries(environment))
    if (name.startsWith('OTEL_')) process.env[name] = value;
  return environment;
}
