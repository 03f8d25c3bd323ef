import { createBullBoard } from '@bull-board/api';
import type { AppControllerRoute } from '@bull-board/api/typings/app';
import { FastifyAdapter } from '@bull-board/fastify';
import type { FastifyInstance } from 'fastify';
import type { Context } from '../../operations/context.js';
import type { Notifier } from '../../operations/notifier.js';
import type { Complain, Logger } from '../../base/logger.js';
import { BOARD_PATH, CONSOLE_PATH } from '../access.js';
import { explain, sendProblem } from '../problem.js';
import { restrictRoutes } from './actions.js';
import { logChanges } from './log.js';
import { adjustPages, BOARD_LANGUAGE } from './pages.js';
import { boardQueues } from './queues.js';

function errorKeyFor(status: number): string {
  if (status === 503) return 'ERRORS.REDIS_UNAVAILABLE';
  if (status === 404) return 'ERRORS.JOB_NOT_FOUND';
  return status < 500 ? 'ERRORS.FORBIDDEN' : 'ERRORS.INTERNAL_SERVER_ERROR';
}

export async function serveBoard(
  app: FastifyInstance,
  context: Context,
  notifier: Notifier,
  complain: Complain,
  logger: Logger,
): Promise<void> {
  let staticDirectory = '';

  class Adapter extends FastifyAdapter {
    override setApiRoutes(routes: AppControllerRoute[]): FastifyAdapter {
      return super.setApiRoutes(restrictRoutes(routes, context, notifier));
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
    locale: { lng: BOARD_LANGUAGE },
    miscLinks: [{ text: 'Console', url: CONSOLE_PATH }],
  };
  createBullBoard({ queues: boardQueues(context), serverAdapter, options: { uiConfig } });

  await app.register(async (scope) => {
    // In place of Bull Board's own handler, which repeats any error's message and may add its stack.
    scope.addHook('onRoute', (route) => {
      route.errorHandler = (error, _request, reply) => {
        const found = explain(error, complain);
        // The page shows these two fields.
        const shown = { ...found, error: { key: errorKeyFor(found.status) }, message: found.detail };
        sendProblem(reply, shown);
      };
    });
    logChanges(scope, logger);
    await adjustPages(scope, staticDirectory);
    await scope.register(serverAdapter.registerPlugin(), { prefix: BOARD_PATH });
  });
}
