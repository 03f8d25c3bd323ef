import { relative } from 'node:path';
import { BOARD_PATH, CONSOLE_PATH } from '../../admin/access.js';
import type { Environment } from '../../base/settings.js';
import { DEV_CHANNEL, exampleEvent } from './example.js';
import { toSettingsFile, writeDataFile } from './state.js';

function quote(word: string): string {
  return /^[\w./:=@-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

/** This program as it was started, which works in a clone and in an installed package alike. */
function ownCommand(): string {
  const [, script = ''] = process.argv;
  const path = relative('.', script);
  return ['node', ...process.execArgv, path.startsWith('..') ? script : path].map(quote).join(' ');
}

interface Running {
  environment: Environment;
  adminUrl: string;
  token: string;
  /** A token from the settings may be in use elsewhere, and is not printed. */
  isOwnToken: boolean;
}

/** Writes the files that the commands need, and gives the lines that tell a person what to try. */
export function prepareNextSteps({ environment, adminUrl, token, isOwnToken }: Running): string[] {
  const settings = writeDataFile('dev.env', toSettingsFile(environment));
  const headers = writeDataFile(
    'headers.txt',
    `Authorization: Bearer ${token}\nContent-Type: application/json\n`,
  );
  const message = writeDataFile(
    'message.json',
    `${JSON.stringify({ event: exampleEvent, channels: [DEV_CHANNEL] }, null, 2)}\n`,
  );
  const freshMessage = `sed "s/${exampleEvent.id}/evt_$(node -p 'Date.now()')/" ${message}`;
  return [
    '',
    `Open the console: ${adminUrl}${CONSOLE_PATH}`,
    `  Any user name; the password is ${isOwnToken ? `the admin token, ${token}` : 'your NOTIFY_ADMIN_TOKEN'}`,
    `  Bull Board: ${adminUrl}${BOARD_PATH}`,
    '',
    'To send another, run either of these in this folder. sed gives it a new id, as a repeat would be dropped.',
    `  ${freshMessage} | ${ownCommand()} enqueue --settings ${settings}`,
    `  ${freshMessage} | curl -sS -H @${headers} --data-binary @- ${quote(`${adminUrl}/v1/messages`)}`,
    '',
    'Ctrl-C stops everything.',
  ];
}
