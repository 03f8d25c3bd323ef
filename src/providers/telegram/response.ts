import { z } from 'zod';
import type { InboundResponse } from '../../egress/http.js';
import { describeAnswer, lenient, readJson, waitMs, hasField, unacknowledged } from '../chat/answer.js';
import type { Outcome } from '../provider.js';
import { interpretStatus } from '../status.js';

const answerSchema = z.object({
  description: lenient(z.string()),
  parameters: lenient(z.object({ retry_after: waitMs, migrate_to_chat_id: lenient(z.int().negative()) })),
});

// Telegram gives 400 for most refusals of a chat too, and has far more words for those.
const ABOUT_THE_TEXT = /entit(y|ies)|too.(long|large)|\btext\b|message_empty|url/i;

/** What mends the channel, if the answer means that it is gone. Lost rights come as 400, not only 403. */
function remedyFor(status: number, description = ''): string | undefined {
  if (status === 401 || status === 404 || status === 421) {
    return "Give the channel the bot's current token from @BotFather.";
  }
  if (status === 403) return 'Add the bot to the chat, or in a private chat unblock it and press Start.';
  if (/chat not found/i.test(description)) return 'Check chat_id, and that the bot is in that chat.';
  if (/message thread not found|topic_(closed|deleted)/i.test(description)) {
    return 'Check thread_id, and that the topic is open.';
  }
  if (/not enough rights|have no write access|need administrator rights/i.test(description)) {
    return 'Allow the bot to send messages in that chat.';
  }
  return undefined;
}

export function interpretTelegram(response: InboundResponse, now: number): Outcome {
  const { description, parameters } = readJson(answerSchema, response.body) ?? {};
  const message = describeAnswer('Telegram', response, description);
  const outcome = interpretStatus(response, now, message);
  if (outcome.kind === 'delivered')
    return hasField(response, /"ok"\s*:\s*true/) ? outcome : unacknowledged('Telegram', response);
  if (outcome.kind === 'retry') return { ...outcome, pauseMs: parameters?.retry_after ?? outcome.pauseMs };

  if (parameters?.migrate_to_chat_id !== undefined) {
    return { kind: 'moved', message, changes: { chat_id: String(parameters.migrate_to_chat_id) } };
  }
  const remedy = remedyFor(response.status, description);
  if (remedy !== undefined) return { kind: 'gone', message: `${message} ${remedy}` };
  return {
    kind: 'failed',
    message,
    isAboutMessage: response.status === 413 || ABOUT_THE_TEXT.test(description ?? ''),
  };
}
