import { parse } from 'node:querystring';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import type { Context } from '../../operations/context.js';
import { createLookups } from '../../operations/lookups.js';
import type { Notifier } from '../../operations/notifier.js';
import type { Complain, Logger } from '../../base/logger.js';
import { CONSOLE_PATH } from '../access.js';
import { isStillSending } from '../early-refusal.js';
import { explain, problem, sendProblem } from '../problem.js';
import { serveActions } from './actions/serve.js';
import { assets } from './assets.js';
import { readFields } from './input.js';
import { layout } from './layout.js';
import { channelPage } from './pages/channel.js';
import { channelsPage } from './pages/channels.js';
import { deliveriesPage } from './pages/deliveries.js';
import { deliveryPage } from './pages/delivery.js';
import { incidentsPage } from './pages/incidents.js';
import { jobPage } from './pages/job.js';
import { noticesPage } from './pages/notices.js';
import { overviewPage } from './pages/overview.js';
import { problemPage } from './pages/problem.js';
import { replayPage } from './pages/replay.js';
import { search } from './pages/search.js';
import { tenantPage } from './pages/tenant.js';
import { tenantsPage } from './pages/tenants.js';
import { createResults } from './result.js';
import type { Page, Visit } from './visit.js';

const PAGES: Record<string, (visit: Visit) => Promise<Page>> = {
  '/': overviewPage,
  '/deliveries': deliveriesPage,
  '/replay': replayPage,
  '/incidents': incidentsPage,
  '/job': jobPage,
  '/channels': channelsPage,
  '/channel': channelPage,
  '/tenants': tenantsPage,
  '/tenant': tenantPage,
  '/notices': noticesPage,
};

export async function serveConsole(
  app: FastifyInstance,
  context: Context,
  notifier: Notifier,
  { logger, complain }: { logger: Logger; complain: Complain },
): Promise<void> {
  const lookups = createLookups(context);
  const results = createResults(context.settings.adminToken);
  const visitWith = (fields: unknown): Visit => ({
    notifier,
    lookups,
    query: readFields(fields, context.settings),
  });

  function show(reply: FastifyReply, page: Page): FastifyReply {
    const document = layout(page, results.take(reply.request, reply));
    return reply
      .status(page.status ?? 200)
      .type('text/html; charset=utf-8')
      .send(String(document));
  }

  async function serveSearch(
    { method, query, body }: FastifyRequest,
    reply: FastifyReply,
  ): Promise<FastifyReply> {
    const form = Buffer.isBuffer(body) ? parse(body.toString()) : {};
    const found = await search(visitWith(method === 'POST' ? form : query), method === 'POST');
    return typeof found === 'string' ? reply.redirect(found, 303) : show(reply, found);
  }

  function addRoutes(scope: FastifyInstance, _options: object, done: () => void): void {
    scope.setErrorHandler((error, request, reply) => {
      const found = explain(error, complain);
      return isStillSending(request.raw) ? sendProblem(reply, found) : show(reply, problemPage(found));
    });
    scope.setNotFoundHandler((_request, reply) =>
      show(reply, problemPage(problem(404, 'not_found', 'The console has no such page.'))),
    );
    for (const { route, type, bytes } of Object.values(assets)) {
      scope.get(route, (_request, reply) =>
        reply.header('cache-control', 'private, max-age=31536000, immutable').type(type).send(bytes),
      );
    }
    for (const [route, page] of Object.entries(PAGES))
      scope.get(route, async ({ query }, reply) => show(reply, await page(visitWith(query))));
    scope.get<{ Params: { id: string } }>('/deliveries/:id', async ({ params }, reply) =>
      show(reply, await deliveryPage(visitWith(params))),
    );
    scope.route({ method: ['GET', 'POST'], url: '/search', handler: serveSearch });
    serveActions(scope, { visitWith, show, results, logger, complain });
    done();
  }

  app.get('/', (_request, reply) => reply.redirect(CONSOLE_PATH));
  await app.register(addRoutes, { prefix: CONSOLE_PATH });
}
