import { createBullBoard } from '@bull-board/api';
import type { AppControllerRoute } from '@bull-board/api/typings/app';
import { FastifyAdapter } from '@bull-board/fastify';
import type { FastifyInstance } from 'fastify';
import type { Context } from '../../operations/context.js';
import type { Notifier } from '../../operations/notifier.js';
import { openQueues } from '../../redis/queues/open.js';
import type { Complain, Logger } from '../../base/logger.js';
import { BOARD_PATH, CONSOLE_PATH } from '../access.js';
import { explain, sendProblem, type Problem } from '../problem.js';
import { AS_OF_HEADER, restrictRoutes } from './actions.js';
import { logChanges } from './log.js';
import { adjustPages } from './pages.js';
import { boardQueues } from './queues.js';

function headlineOf({ status, detail }: Problem): string {
  if (status < 500) return 'That was not done';
  return detail.includes('(OOM ') ? 'Redis is full' : 'That could not be completed';
}

export async function serveBoard(
  app: FastifyInstance,
  context: Context,
  notifier: Notifier,
  complain: Complain,
  logger: Logger,
): Promise<void> {
  const parts = { ...context, queues: openQueues(context.store) };
  let staticDirectory = '';

  class Adapter extends FastifyAdapter {
    override setApiRoutes(routes: AppControllerRoute[]): FastifyAdapter {
      return super.setApiRoutes(restrictRoutes(routes, parts, notifier));
    }

    override setStaticPath(route: string, directory: string): FastifyAdapter {
      staticDirectory = directory;
      return super.setStaticPath(route, directory);
    }
  }

  const serverAdapter = new Adapter();
  const uiConfig = {
    boardTitle: 'CronEngine Notify',
    hideDocsLink: true,
    locale: { lng: 'en-US' },
    // It finds its way back from an outage by polling.
    pollingInterval: { forceInterval: 5, showSetting: false },
    miscLinks: [{ text: 'Console', url: CONSOLE_PATH }],
  };
  createBullBoard({ queues: boardQueues(parts, notifier), serverAdapter, options: { uiConfig } });

  await app.register(async (scope) => {
    // In place of Bull Board's own handler, which repeats any error's message and may add its stack.
    scope.addHook('onRoute', (route) => {
      route.errorHandler = (error, _request, reply) => {
        const found = explain(error, complain);
        // The page shows these two fields.
        const shown = { ...found, error: headlineOf(found), message: found.detail };
        sendProblem(reply, shown);
      };
    });
    scope.addHook('onRequest', (_request, reply, done) => {
      reply.header(AS_OF_HEADER, new Date().toISOString());
      done();
    });
    logChanges(scope, logger);
    await adjustPages(scope, staticDirectory);
    await scope.register(serverAdapter.registerPlugin(), { prefix: BOARD_PATH });
  });
}
