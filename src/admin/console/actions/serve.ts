import type { FastifyInstance, FastifyReply } from 'fastify';
import { z } from 'zod';
import { NotifyError } from '../../../base/errors.js';
import type { Complain, Logger } from '../../../base/logger.js';
import { shorten } from '../../../base/text.js';
import type { Context } from '../../../operations/context.js';
import { actOnce } from '../../../operations/once.js';
import { parseRequest } from '../../../operations/requests.js';
import { jsonText } from '../../../redis/script.js';
import { explain } from '../../problem.js';
import { html } from '../html.js';
import { readForm } from '../input.js';
import { problemPage } from '../pages/problem.js';
import { card } from '../parts/blocks.js';
import { doButton, linkButton } from '../parts/controls.js';
import type { Query } from '../paths.js';
import { resultSchema, type Result, type Results } from '../result.js';
import type { Answer, Page, Visit } from '../visit.js';
import type { Action } from './action.js';
import { bulkActions } from './bulk.js';
import { channelActions } from './channels.js';
import { deliveryActions } from './deliveries.js';
import { jobActions } from './jobs.js';
import { queueActions } from './queues.js';
import { tenantActions } from './tenants.js';

const ACTIONS = {
  ...bulkActions,
  ...channelActions,
  ...deliveryActions,
  ...jobActions,
  ...queueActions,
  ...tenantActions,
};
const TARGET_FIELDS = ['tenant', 'id', 'channel', 'job', 'reason', 'since', 'until'];
const LONGEST_LOGGED = 200;

const formSchema = z.object({
  shown: z
    .string()
    .regex(/^\d{0,17}$/)
    .optional(),
});
const outcomeSchema = jsonText(z.object({ asked: z.string(), result: resultSchema }));

interface Surroundings {
  context: Context;
  visitWith: (fields: unknown) => Promise<Visit>;
  serve: (
    reply: FastifyReply,
    fields: unknown,
    render: (visit: Visit) => Promise<Answer>,
  ) => Promise<FastifyReply>;
  show: (reply: FastifyReply, page: Page, shown?: string) => FastifyReply;
  results: Results;
  logger: Logger;
  complain: Complain;
}

async function questionPage(name: string, action: Action, visit: Visit): Promise<Answer> {
  const { query } = visit;
  if (action.ask === undefined) return action.home(query);
  const { title, body, answers, isHarmful } = await action.ask(visit);
  const buttons = Object.entries(answers).map(([label, choice]) =>
    doButton(name, { ...query, choice }, label, isHarmful ? 'danger' : 'primary'),
  );
  const question = html`<div class="padded question">
    <h1>${title}</h1>
    ${body}
    <div class="actions">${buttons} ${linkButton(action.home(query), 'Go back')}</div>
  </div>`;
  return { title, body: html`<div class="alone">${card(question)}</div>` };
}

function targetOf(query: Query): Query {
  return Object.fromEntries(
    TARGET_FIELDS.map((name) => [name, query[name] && shorten(query[name], LONGEST_LOGGED)]),
  );
}

/** A GET only asks, and a POST acts: once, and on the state that was shown. */
export function serveActions(
  scope: FastifyInstance,
  { context, visitWith, serve, show, results, logger, complain }: Surroundings,
): void {
  /** A second click, or a second operator's, gets the first one's result. */
  async function performOnce(
    name: string,
    action: Action,
    visit: Visit,
    shown: string | undefined,
  ): Promise<[Result, isEarlier: boolean]> {
    const { query } = visit;
    const asked = `${name} ${query.choice ?? ''}`;
    const { outcome, isEarlier } = await actOnce(
      context,
      { subject: JSON.stringify([action.subject, targetOf(query)]), tenant: query.tenant, shown },
      async (asOf) => JSON.stringify({ asked, result: await action.perform(visit, asOf) }),
    );
    const done = outcomeSchema.parse(outcome);
    if (done.asked === asked) return [done.result, isEarlier];
    throw new NotifyError(
      'state_changed',
      `Nothing was done, as another action came after this page was shown. Its result was: ${done.result.text}`,
    );
  }

  async function perform(name: string, action: Action, reply: FastifyReply): Promise<FastifyReply> {
    const visit = await visitWith(reply.request.query);
    const { shown } = parseRequest(formSchema, { ...readForm(reply.request.body) });
    const { query } = visit;
    const logged = { action: name, target: targetOf(query), address: reply.request.ip };
    try {
      const [{ tone, text }, isEarlier] = await performOnce(name, action, visit, shown);
      logger.info(
        { ...logged, result: text.trim() },
        isEarlier ? 'console action repeated' : 'console action',
      );
      const remark = isEarlier ? ' It was asked for twice, and done once.' : '';
      return await results.showOn(reply, action.home(query), { tone, text: text.trim() + remark });
    } catch (error) {
      const found = explain(error, complain);
      logger.warn({ ...logged, code: found.code, result: found.detail }, 'console action failed');
      // Said on a page that reads nothing, as the action's own page would need Redis too.
      const ways = [
        found.status >= 429 && doButton(name, query, 'Try again', 'primary'),
        linkButton(action.home(query), 'Go back'),
      ];
      const title = `${action.doing} ${found.status < 500 ? 'was refused' : 'met an error'}`;
      return show(reply, problemPage(found, title, ways), shown);
    }
  }

  for (const [name, action] of Object.entries(ACTIONS)) {
    scope.post(`/actions/${name}`, (_request, reply) => perform(name, action, reply));
    scope.get(`/actions/${name}`, ({ query }, reply) =>
      serve(reply, query, (visit) => questionPage(name, action, visit)),
    );
  }
}
