import type { FastifyInstance, FastifyReply } from 'fastify';
import type { Complain, Logger } from '../../../base/logger.js';
import { shorten } from '../../../base/text.js';
import { explain } from '../../problem.js';
import { html } from '../html.js';
import { problemPage } from '../pages/problem.js';
import { card } from '../parts/blocks.js';
import { askButton, doButton, linkButton } from '../parts/controls.js';
import type { Query } from '../paths.js';
import type { Result, Results } from '../result.js';
import type { Page, Visit } from '../visit.js';
import type { Action, Question } from './action.js';
import { channelActions } from './channels.js';
import { deliveryActions } from './deliveries.js';
import { queueActions } from './queues.js';
import { tenantActions } from './tenants.js';

const ACTIONS = { ...channelActions, ...deliveryActions, ...queueActions, ...tenantActions };
const LOGGED_FIELDS = ['tenant', 'id', 'channel', 'job', 'reason', 'since', 'until'];
const LONGEST_LOGGED = 200;

interface Surroundings {
  visitWith: (fields: unknown) => Visit;
  show: (reply: FastifyReply, page: Page) => FastifyReply;
  results: Results;
  logger: Logger;
  complain: Complain;
}

function questionPage(
  name: string,
  action: Action,
  query: Query,
  { title, body, confirm, isHarmful }: Question,
): Page {
  const question = html`<div class="padded question">
    <h1>${title}</h1>
    ${body}
    <div class="actions">
      ${doButton(name, query, confirm, isHarmful ? 'danger' : 'primary')}
      ${linkButton(action.home(query), 'Go back')}
    </div>
  </div>`;
  return { title, body: html`<div class="alone">${card(question)}</div>` };
}

function targetOf(query: Query): Query {
  return Object.fromEntries(
    LOGGED_FIELDS.map((name) => [name, query[name] && shorten(query[name], LONGEST_LOGGED)]),
  );
}

/** A GET only asks, and a POST acts. */
export function serveActions(
  scope: FastifyInstance,
  { visitWith, show, results, logger, complain }: Surroundings,
): void {
  async function perform(
    name: string,
    action: Action,
    visit: Visit,
    reply: FastifyReply,
  ): Promise<FastifyReply> {
    const { query } = visit;
    const logged = { action: name, target: targetOf(query), address: reply.request.ip };
    let result: Result;
    try {
      result = await action.perform(visit);
    } catch (error) {
      const found = explain(error, complain);
      logger.warn({ ...logged, code: found.code, result: found.detail }, 'console action failed');
      // Said on a page that reads nothing, as the action's own page would need Redis too.
      const again = action.asksAgain
        ? askButton(name, query, 'Try again')
        : doButton(name, query, 'Try again', 'primary');
      const ways = [found.status >= 429 && again, linkButton(action.home(query), 'Go back')];
      return show(
        reply,
        problemPage(found, `${action.doing} ${found.status < 500 ? 'was refused' : 'met an error'}`, ways),
      );
    }
    logger.info({ ...logged, result: result.text.trim() }, 'console action');
    return results.showOn(reply, action.home(query), result);
  }

  for (const [name, action] of Object.entries(ACTIONS)) {
    scope.post(`/actions/${name}`, ({ query }, reply) => perform(name, action, visitWith(query), reply));
    scope.get(`/actions/${name}`, async ({ query }, reply) => {
      const visit = visitWith(query);
      if (action.ask === undefined) return reply.redirect(action.home(visit.query));
      return show(reply, questionPage(name, action, visit.query, await action.ask(visit)));
    });
  }
}
