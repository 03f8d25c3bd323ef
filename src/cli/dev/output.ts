import { z } from 'zod';
import { reasonSchema } from '../../base/errors.js';
import { createLogger, type Logger } from '../../base/logger.js';

const WARNING_LEVEL = 40;

export function say(...lines: string[]): void {
  process.stdout.write(`${lines.join('\n')}\n`);
}

/** One line of what is going on. It may quote a message, so control characters are kept from the terminal. */
export function report(who: string, text: string): void {
  say(`  ${who.padEnd(10)}${text.replace(/[\p{Cc}\p{Bidi_Control}]+/gu, ' ')}`);
}

const entrySchema = z.object({
  level: z.number(),
  msg: z.string().default(''),
  error: z.string().optional(),
  reason: reasonSchema.optional().catch(undefined),
  event_id: z.string().nullish(),
  channel_id: z.string().nullish(),
  attempt: z.number().optional(),
  covered: z.number().optional(),
  next_attempt_at: z.string().optional(),
});

function describe(entry: z.infer<typeof entrySchema>): string {
  const { msg, error, reason, event_id, channel_id, attempt, covered, next_attempt_at } = entry;
  const what = covered === undefined ? event_id : `a digest of ${covered} events`;
  const subject = what && channel_id ? `${what} to ${channel_id}, ` : '';
  if (attempt === undefined) return [subject + msg, reason?.message ?? error ?? []].flat().join(': ');
  const start = `${subject}attempt ${attempt}:`;
  if (reason === undefined) return `${start} delivered.`;
  if (next_attempt_at === undefined) return `${start} ${reason.message} It has failed.`;
  const seconds = Math.max(1, Math.round((Date.parse(next_attempt_at) - Date.now()) / 1000));
  return `${start} ${reason.message} Retrying in ${seconds} s.`;
}

/** Shows attempts and trouble as sentences, in place of JSON lines. */
export function createReadableLogger(who: string): Logger {
  return createLogger('info', {
    write(line) {
      const entry = entrySchema.parse(JSON.parse(line));
      if (entry.attempt !== undefined || entry.level >= WARNING_LEVEL) report(who, describe(entry));
    },
  });
}
