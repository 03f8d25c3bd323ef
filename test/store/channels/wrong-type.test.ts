import { expect, test } from '@jest/globals';
import { providers } from '../../../src/providers/registry.js';
import { parseDefinition } from '../../../src/store/channels/definition.js';
import { generateKey, Keyring } from '../../../src/store/channels/keyring.js';
import { openChannel } from '../../../src/store/channels/opener.js';

const policy = { checkUrl: () => ({ allowed: true }) };
const refusalOf = (type, url) => parseDefinition({ id: 1, type, url }, policy).refusal;
const DISCORD = 'https://discord.com/api/webhooks/100/XXXX';
const HOOK = `hooks/${'a1'.repeat(13)}`;

test.each([
  ['slack', 'https://hooks.slack.com/services/T0/B0/XXXX'],
  ['slack', ' https://HOOKS.slack-gov.com./services/T0/B0/XXXX '],
  ['discord', DISCORD],
  ['discord', 'https://canary.discordapp.com/api/v10/webhooks/100/XXXX/slack'],
  ['telegram', 'https://api.telegram.org/bot1:XXXX/sendMessage?chat_id=5'],
  ['pagerduty', 'https://events.eu.pagerduty.com/v2/enqueue'],
  ['teams', 'https://acme.webhook.office.com/webhookb2/XXXX'],
  ['mattermost', `https://acme.cloud.mattermost.com/${HOOK}`],
])('a URL of %s is refused under every other type: %s', (right, url) => {
  for (const type of providers.keys()) {
    const refusal = refusalOf(type, url);
    const isNamed = refusal?.code === 'invalid_channel' && refusal.message.endsWith(`use ${right} instead.`);
    expect([type, isNamed]).toEqual([type, type !== right]);
    expect(refusal?.message ?? '').not.toContain('XXXX');
  }
});

test.each([
  ['teams', 'https://prod-1.westus.logic.azure.com/workflows/1/triggers/manual/paths/invoke?sig=XXXX'],
  [
    'teams',
    'https://a.1.environment.api.powerplatform.com/workflows/1/triggers/manual/paths/invoke?sig=XXXX',
  ],
  ['pagerduty', 'https://events.pagerduty.com/integration/XXXX/enqueue'],
  ['telegram', 'https://api.telegram.org/bot1:XXXX/sendMessage?chat_id=5&text=Look'],
  ['ntfy', 'https://ntfy.sh/topic'],
  ['mattermost', `https://example.com/${HOOK}`],
])('a URL of %s that can take an event is allowed as a webhook alone: %s', (right, url) => {
  expect(refusalOf('webhook', url)).toBeUndefined();
  expect(refusalOf('slack', url).message).toContain(`use ${right} instead`);
});

test.each([
  'https://hooks.slack.com/triggers/T0/1/XXXX',
  'https://hooks.slack.com/workflows/T0/A0/1/XXXX',
  'https://discord.com.example.com/api/webhooks/100/XXXX',
  'https://example.com/hooks.slack.com/services/T0/B0/XXXX',
])('%s is a webhook', (url) => expect(refusalOf('webhook', url)).toBeUndefined());

test('one that is stored under the wrong type still opens', () => {
  const keyring = new Keyring([generateKey()]);
  const sealed = keyring.seal('1', JSON.stringify({ type: 'webhook', settings: { url: DISCORD } }));
  expect(openChannel(keyring, { id: '1', revision: '1', sealed }).sender.describe().url).toBe(DISCORD);
});
