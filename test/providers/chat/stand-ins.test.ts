import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { Agent, request } from 'undici';
import { createCertificate, type Certificate } from '../../support/certificates.js';
import { sampleEvent } from '../../support/events.js';
import * as standIns from '../../support/stand-ins/index.js';
import { kits } from '../../support/stand-ins/kits.js';
import { httpsChatTypes, ORIGIN, schemaOf, type ChatType } from './channels.js';

const { checkDiscord, checkSlack, checkTelegram, startDiscord, startSlack, startTelegram } = standIns;

describe('the checks', () => {
  const headers = { 'content-type': 'application/json', 'user-agent': 'DiscordBot (https://a.example, 1)' };
  const sent = (path: string, payload: object) => ({ path, headers, body: JSON.stringify(payload) });
  const slack = (payload: object) => checkSlack(sent('/services/T/B/x', payload));
  const discord = (payload: object) => checkDiscord(sent('/api/v10/webhooks/1/x', payload));
  const telegram = (text: string, rest = {}) =>
    checkTelegram(sent('/bot1:x/sendMessage', { chat_id: 1, parse_mode: 'HTML', text, ...rest }));
  const block = (type: string, text: string, kind = 'plain_text') =>
    slack({ blocks: [{ type, text: { type: kind, text } }] });
  const embed = (fields: object) => discord({ embeds: [fields] });
  const rich = (...elements: object[]) =>
    slack({ blocks: [{ type: 'rich_text', elements: [{ type: 'rich_text_section', elements }] }] });
  const x = (length: number) => 'x'.repeat(length);

  test.each<[string, number, (text: string) => standIns.Verdict]>([
    ['a Slack header', 150, (text) => block('header', text)],
    ['a Slack section', 3000, (text) => block('section', text)],
    [
      'a Slack field',
      2000,
      (text) => slack({ blocks: [{ type: 'section', fields: [{ type: 'mrkdwn', text }] }] }),
    ],
    ['Discord content', 2000, (content) => discord({ content })],
    ['a Discord title', 256, (title) => embed({ title })],
    ['a Discord description', 4096, (description) => embed({ description })],
    ['a Discord field', 1024, (value) => embed({ fields: [{ name: 'a', value }] })],
    ['a Discord footer beside 4,000 more', 2000, (text) => embed({ description: x(4000), footer: { text } })],
    ['a Telegram text', 4096, (text) => telegram(`<b>${text.replaceAll('x', '&lt;')}</b>`)],
  ])('%s holds 1 to %i well-formed characters', (_name, most, check) => {
    expect(check(x(most))).not.toHaveProperty('problem');
    for (const text of [x(most + 1), '', '\ud83d']) expect(check(text)).toHaveProperty('answer.status', 400);
  });

  const button = { type: 'button', text: { type: 'plain_text', text: 'a' }, url: 'https://' };
  test.each([
    ['markup in a Slack header', block('header', 'a', 'mrkdwn'), /plain_text/],
    ['a Slack button to nowhere', slack({ blocks: [{ type: 'actions', elements: [button] }] }), /URL/],
    ['a Slack workflow', checkSlack(sent('/triggers/T/1/x', { text: 'a' })), /path/],
    ['a dotless Discord link', embed({ title: 'a', url: 'http://cron:8080/7' }), /URL/],
    ['a blank Discord field', embed({ fields: [{ name: 'a', value: '   ' }] }), /1 to 1024/],
    ['no Discord user agent', checkDiscord({ ...sent('/api/webhooks/1/x', {}), headers: {} }), /agent/],
    ['a stray < on Telegram', telegram('a < b'), /parse entities/],
    ['an unclosed tag', telegram('<b>a'), /end tag/],
    ['crossed tags', telegram('<b><i>a</b></i>'), /Unmatched/],
    ['an unknown tag', telegram('<p>a</p>'), /Unsupported/],
    ['too many bytes', telegram(`<a href="https://a.example/${x(32_768)}">a</a>`), /text is too long/],
    [
      'links of too many bytes',
      telegram(`<a href="https://a.example/${x(500)}">a</a>`.repeat(20)),
      /ENTITIES_TOO_LONG/,
    ],
    ['empty Slack rich text', rich({ type: 'text', text: '' }), /text/],
    ['a Slack link to nowhere', rich({ type: 'link', url: 'https://', text: 'a' }), /URL/],
    ['too much in Slack blocks', rich({ type: 'text', text: x(13_000) }), /msg_blocks_too_long/],
    ['too many bytes in Discord embeds', embed({ description: 'あ'.repeat(4096) }), /bytes/],
    ['topic 1', telegram('a', { message_thread_id: 1 }), /thread not found/],
  ])('refuse %s', (_name, verdict, problem) => {
    expect(verdict).toHaveProperty('problem', expect.stringMatching(problem));
  });

  test.each([
    [slack({ text: '<!channel> @here' }), ['!channel']],
    [block('section', '@here <@U1>', 'mrkdwn'), ['@here', '@U1']],
    [rich({ type: 'text', text: '<!channel>' }, { type: 'broadcast', range: 'here' }), ['!here']],
    [telegram(`${'<b>a</b>'.repeat(99)}<code>@kept</code> <code>@dropped</code>`), ['@dropped']],
    [discord({ content: '<@1>' }), ['<@1>']],
    [discord({ content: '\\@everyone', allowed_mentions: { parse: ['everyone'] } }), ['@everyone']],
    [telegram('<b>@someone</b> /start <code>@another</code>'), ['@someone', '/start']],
  ])('notice pings (%#)', (verdict, pings) => {
    expect(verdict).toHaveProperty('pings', pings);
  });
});

describe('the servers', () => {
  const started: standIns.StandIn[] = [];
  let certificate: Certificate;
  let dispatcher: Agent;

  beforeAll(async () => {
    certificate = await createCertificate();
    dispatcher = new Agent({ connect: { ca: certificate.cert } });
  });
  afterAll(() => Promise.all([dispatcher.destroy(), ...started.map((standIn) => standIn.stop())]));

  function connect(standIn: standIns.StandIn) {
    started.push(standIn);
    const { definition, target } = standIn.createChannel();
    const { type, ...fields } = definition;
    async function send(changes = {}, body?: string) {
      const sender = schemaOf(type).parse({ ...fields, ...changes });
      const { url, headers, ...rendered } = sender.render(sampleEvent(), 0, ORIGIN);
      expect(url.host).toBe(standIn.host);
      const response = await request(`https://127.0.0.1:${standIn.port}${url.pathname}${url.search}`, {
        dispatcher,
        method: 'POST',
        headers: { 'content-type': 'application/json', ...headers },
        body: body ?? rendered.body,
      });
      const answer = { status: response.statusCode, headers: response.headers, isCut: false };
      return sender.interpret({ ...answer, body: await response.body.text() }, 0);
    }
    return { target, send };
  }

  test.each<ChatType>([...httpsChatTypes])(
    '%s follows its script, and its provider reads each answer',
    async (type) => {
      const standIn: standIns.StandIn = await kits[type].start(certificate);
      const { target, send } = connect(standIn);
      const { retry, outage, badMessage, gone } = standIn.answers;
      for (const answer of [retry(2), outage, badMessage]) standIn.script(target, answer);
      standIn.script(target, gone, Infinity);

      expect(await send()).toMatchObject({ kind: 'retry', pauseMs: 2000 });
      for (const kind of ['retry', 'failed', 'gone', 'gone']) expect(await send()).toMatchObject({ kind });
      standIn.clearScript(target);
      expect(await send()).toEqual({ kind: 'delivered' });
      expect(standIn.requestsTo(target)).toHaveLength(6);
      expect(standIn.acceptedBy(target)).toHaveLength(1);
      expect(standIn.refusals).toEqual([]);

      expect(await send({}, '{')).toMatchObject({ kind: 'failed' });
      expect(standIn.refusals).toMatchObject([{ status: 400 }]);
    },
  );

  test('Slack records pings, and answers 429 to a second message within a second', async () => {
    const slack = await startSlack(certificate, { enforcesRate: true });
    const { send } = connect(slack);
    const outcomes = await Promise.all([1, 2].map(() => send({}, '{"text":"<!here>"}')));
    const [first, second] = slack.requests;
    // A stalled machine may space the two out by itself.
    const limited = Number(second?.at) - Number(first?.at) < 1000 ? 1 : 0;
    expect(outcomes.filter(({ kind }) => kind === 'retry')).toHaveLength(limited);
    expect(slack.refusals.filter(({ status }) => status === 429)).toHaveLength(limited);
    expect(slack.pings).toContain('!here');
  });

  test('Discord can empty its bucket, or hide behind Cloudflare', async () => {
    const discord = await startDiscord(certificate);
    const { target, send } = connect(discord);
    discord.script(target, discord.answers.exhausted(1.5));
    discord.script(target, discord.answers.cloudflare(30));
    expect(await send()).toEqual({ kind: 'delivered', pauseMs: 1500 });
    expect(await send()).toMatchObject({ pauseMs: 30_000, pausesProvider: true });
    expect(discord.accepted).toHaveLength(1);
  });

  test('Telegram can migrate a chat', async () => {
    const telegram = await startTelegram(certificate);
    const { target, send } = connect(telegram);
    telegram.script(target, telegram.answers.migrated(-100777), Infinity);
    expect(await send()).toMatchObject({ kind: 'moved', changes: { chat_id: '-100777' } });
    expect(await send({ chat_id: '-100777' })).toEqual({ kind: 'delivered' });
    expect(telegram.acceptedBy('-100777')).toHaveLength(1);
  });
});
