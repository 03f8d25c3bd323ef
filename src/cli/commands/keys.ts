import { counted } from '../../base/text.js';
import { generateKey } from '../../store/channels/keyring.js';
import type { Rotation } from '../../store/channels/rotation.js';
import { defineCommand, defineTask, withNotifier } from '../define.js';
import { FAILED } from '../output/failure.js';
import { printResult, type OutputOptions } from '../output/print.js';

const MOST_IDS_NAMED = 20;

const generate = defineTask('generate', 'print a new key for NOTIFY_ENCRYPTION_KEYS', [
  'echo "NOTIFY_ENCRYPTION_KEYS=$($0 keys generate)" >> .env',
]).action((options: OutputOptions) => printResult(options, { key: generateKey() }, ({ key }) => [key]));

function describeRotation({ resealed, unreadable, remaining }: Rotation): string[] {
  const lines = [`Sealed ${counted(resealed, 'channel')} again with the first key.`];
  if (unreadable.length > 0) {
    const ids =
      unreadable.slice(0, MOST_IDS_NAMED).join(', ') + (unreadable.length > MOST_IDS_NAMED ? ', …' : '');
    lines.push(
      `No key opens ${counted(unreadable.length, 'channel')}: ${ids}.`,
      'Add their key to NOTIFY_ENCRYPTION_KEYS, store them again, or delete them.',
    );
  }
  lines.push(
    remaining === 0
      ? 'No other key is in use. Once every process has this one first, the others can go.'
      : `Other keys still seal ${counted(remaining, 'channel')}, so keep them. Run this again once every process has the new key first.`,
  );
  return lines;
}

const rotate = defineTask(
  'rotate',
  'seal every stored channel again with the first key; safe while workers run',
  ['NOTIFY_ENCRYPTION_KEYS="$NEW_KEY,$OLD_KEY" $0 keys rotate'],
).action(async (options: OutputOptions) => {
  const { rotateKeys } = await import('../../store/channels/rotation.js');
  const rotation = await withNotifier(rotate, (_notifier, { use, store, keyring }) =>
    use(() => rotateKeys(store, keyring)),
  );
  if (rotation.remaining > 0) process.exitCode = FAILED;
  await printResult(options, rotation, describeRotation);
});

export const keys = defineCommand('keys', "make and rotate the keys that seal channels' credentials", [
  '$0 keys generate',
  '$0 keys rotate --settings .env',
]);
for (const command of [generate, rotate]) keys.addCommand(command);
