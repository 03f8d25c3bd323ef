import type { FastifyInstance, FastifyReply } from 'fastify';
import type { Context } from '../../operations/context.js';
import { createLookups } from '../../operations/lookups.js';
import type { Notifier } from '../../operations/notifier.js';
import type { Complain, Logger } from '../../base/logger.js';
import { CONSOLE_PATH } from '../access.js';
import { isStillSending } from '../early-refusal.js';
import { explain, problem, sendProblem } from '../problem.js';
import { serveActions } from './actions/serve.js';
import { assets } from './assets.js';
import { readFields, readForm } from './input.js';
import { layout } from './layout.js';
import { refuseSigningSecrets } from './matches.js';
import { cancelPage, replayPage } from './pages/bulk.js';
import { channelPage } from './pages/channel.js';
import { channelsPage } from './pages/channels.js';
import { deliveriesPage } from './pages/deliveries.js';
import { deliveryPage } from './pages/delivery.js';
import { incidentsPage } from './pages/incidents.js';
import { jobPage } from './pages/job.js';
import { jobsPage } from './pages/jobs.js';
import { noticesPage } from './pages/notices.js';
import { overviewPage } from './pages/overview.js';
import { problemPage } from './pages/problem.js';
import { search } from './pages/search.js';
import { tenantPage } from './pages/tenant.js';
import { tenantsPage } from './pages/tenants.js';
import { createResults } from './result.js';
import type { Answer, Page, Visit } from './visit.js';

type Render = (visit: Visit) => Promise<Answer>;

const PAGES: Record<string, Render> = {
  '/': overviewPage,
  '/deliveries': deliveriesPage,
  '/replay': replayPage,
  '/cancel': cancelPage,
  '/search': search,
  '/jobs': jobsPage,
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

  async function visitWith(fields: unknown): Promise<Visit> {
    const visit = { notifier, lookups, query: readFields(fields, context.settings) };
    await refuseSigningSecrets(visit);
    return visit;
  }

  function show(reply: FastifyReply, page: Page, shown?: string): FastifyReply {
    const document = layout(page, results.take(reply.request, reply), shown);
    return reply
      .status(page.status ?? 200)
      .type('text/html; charset=utf-8')
      .send(String(document));
  }

  async function serve(reply: FastifyReply, fields: unknown, render: Render): Promise<FastifyReply> {
    // First, so that whatever changes while the page is read counts as unseen.
    const shown = await lookups.now();
    const answer = await render(await visitWith(fields));
    return typeof answer === 'string' ? reply.redirect(answer, 303) : show(reply, answer, shown);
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
    for (const [route, render] of Object.entries(PAGES))
      scope.get(route, ({ query }, reply) => serve(reply, query, render));
    scope.get('/deliveries/:id', ({ params }, reply) => serve(reply, params, deliveryPage));
    scope.post('/search', ({ body }, reply) => serve(reply, readForm(body), (visit) => search(visit, true)));
    serveActions(scope, { context, visitWith, serve, show, results, logger, complain });
    done();
  }

  app.get('/', (_request, reply) => reply.redirect(CONSOLE_PATH));
  await app.register(addRoutes, { prefix: CONSOLE_PATH });
}
