import { providers } from '../../../src/providers/registry.js';
import { kits } from '../../support/stand-ins/kits.js';

export const examples = Object.fromEntries(
  Object.entries(kits).map(([type, { example }]) => [type, example]),
);
export const SLACK_URL = examples.slack.url;
export const DISCORD_URL = examples.discord.url;
export const BOT_TOKEN = examples.telegram.bot_token;

export const ORIGIN = { channel: '1', brand: { name: 'CronEngine', url: 'https://cronengine.com/' } };

export type ChatType = string;
/** The types that people read. */
export const chatTypes = Object.keys(kits).filter((type) => senderOf(type).wantsDigests(true));
export const httpsChatTypes = chatTypes.filter((type) => senderOf(type).way === 'https');

export function schemaOf(type: string) {
  const schema = providers.get(type);
  if (!schema) throw new Error(`No provider is registered for ${type}.`);
  return schema;
}

export function senderOf(type: ChatType, changes: object = {}) {
  const sender = schemaOf(type).parse({ ...examples[type], ...changes });
  return {
    ...sender,
    render: (event, now, origin = {}) => sender.render(event, now, { ...ORIGIN, ...origin }),
    digest: (events, origin = {}, unread?: number) => sender.digest(events, { ...ORIGIN, ...origin }, unread),
  };
}
