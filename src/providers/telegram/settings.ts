import { z } from 'zod';
import { expecting, integer, nullable } from '../../contract/fields.js';
import { readerFields } from '../reader.js';

const TOKEN_FORM = 'the whole token from @BotFather: digits, a colon, then letters and digits';
const CHAT_FORM = "a chat's number, such as -1001234567890, or a public chat's @name, not a link";
const THREAD_FORM = "a topic's number, such as 45";

const GENERAL_TOPIC = 1;
const LARGEST_TOPIC = 2 ** 31 - 1;

const botToken = z
  .string(expecting(TOKEN_FORM))
  .trim()
  .regex(/^(?:[Bb]ot)?(?=.{3,80}$)\d+:[\w-]+$/, expecting(TOKEN_FORM))
  .transform((token) => token.replace(/^bot/i, ''))
  .describe(TOKEN_FORM);

const chatId = z
  .union([z.string().trim(), z.int(expecting(CHAT_FORM))], expecting(CHAT_FORM))
  .transform((value, context) => {
    const text = String(value).toLowerCase();
    if (/^@[a-z]\w{2,31}$/.test(text)) return { chat: text, topic: null };
    // The web client shows a topic after the chat. Telegram would ignore it, and post outside the topic.
    const [, chat, topic] = /^(-?[1-9]\d{0,15})(?:_([1-9]\d{0,8}))?$/.exec(text) ?? [];
    if (chat !== undefined) return { chat, topic: topic === undefined ? null : Number(topic) };
    context.addIssue(`must be ${CHAT_FORM}`);
    return z.NEVER;
  })
  .describe(CHAT_FORM);

const threadId = nullable(
  integer(THREAD_FORM).refine((topic) => topic >= 0 && topic <= LARGEST_TOPIC, expecting(THREAD_FORM)),
);

export const schema = z
  .strictObject({ bot_token: botToken, chat_id: chatId, thread_id: threadId, ...readerFields })
  .transform(({ bot_token, chat_id: { chat, topic }, thread_id, ...reader }, context) => {
    // 0 is what PHP's (int) makes of NULL.
    const thread = thread_id === null || thread_id === 0 ? topic : thread_id;
    if (topic !== null && topic !== thread) {
      const message = 'is not the topic that chat_id ends in; give the topic in only one of them';
      context.addIssue({ code: 'custom', path: ['thread_id'], message });
    }
    // Telegram does not know General by its number, and posts there when given none.
    return { bot_token, chat_id: chat, thread_id: thread === GENERAL_TOPIC ? null : thread, ...reader };
  });

export type TelegramSettings = z.infer<typeof schema>;
