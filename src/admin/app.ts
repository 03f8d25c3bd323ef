import { fastify, type FastifyInstance } from 'fastify';
import { tenantIn } from '../intake/schemas.js';
import type { Context } from '../operations/context.js';
import { createSharedMetrics } from '../operations/metrics.js';
import { notifierOn } from '../operations/notifier.js';
import { createComplainer, type Logger } from '../base/logger.js';
import { createProbes } from '../operations/probes.js';
import { guardAccess } from './access.js';
import { serveApi } from './api.js';
import { serveBoard } from './board/board.js';
import { serveConsole } from './console/console.js';
import { MOST_BODY_BYTES } from './large-bodies.js';
import { OPENAPI_PATH } from './openapi.js';
import { explain, problem, refuseConnection, sendProblem } from './problem.js';

// Room for the longest channel id with every character percent-encoded.
const MOST_PARAMETER_LENGTH = 2048;

/** The admin server, not yet listening. Its routes are added when it is made ready. */
export function createApp(context: Context, logger: Logger, isStopping: () => boolean): FastifyInstance {
  const complain = createComplainer(logger);
  const notifier = notifierOn(context);
  const metrics = createSharedMetrics(context);
  const probes = createProbes({ store: context.store, metrics, isAlive: () => true, isStopping });

  const app = fastify({
    bodyLimit: MOST_BODY_BYTES,
    requestTimeout: 60_000,
    return503OnClosing: false,
    routerOptions: { maxParamLength: MOST_PARAMETER_LENGTH },
    frameworkErrors: (error, _request, reply) => void sendProblem(reply, explain(error, complain)),
    clientErrorHandler: refuseConnection,
  });
  guardAccess(app, context.settings.adminToken, [...probes.keys()]);

  // Each route reads its own bytes, as curl labels JSON a form unless told otherwise.
  app.removeAllContentTypeParsers();
  app.addContentTypeParser('*', { parseAs: 'buffer' }, (_request, body, done) => {
    done(null, body);
  });
  app.setErrorHandler((error, _request, reply) => sendProblem(reply, explain(error, complain)));
  app.setNotFoundHandler((_request, reply) => {
    const detail = `No route has this method and path; ${OPENAPI_PATH} lists them. Write a slash in an id as %2F.`;
    return sendProblem(reply, problem(404, 'not_found', detail));
  });
  app.addHook('onResponse', ({ method, routeOptions, params }, { statusCode, elapsedTime }, done) => {
    // The route, not the path: a credential may have been pasted in place of an id.
    const fields = {
      method,
      route: routeOptions.url,
      tenant: tenantIn(params),
      status: statusCode,
      duration_ms: Math.round(elapsedTime),
    };
    const isRoutine = method === 'GET' || method === 'HEAD' || statusCode === 202;
    logger[isRoutine ? 'debug' : 'info'](fields, 'request');
    done();
  });

  app.register(async (scope) => {
    for (const [path, probe] of probes) {
      scope.get(path, async (_request, reply) => {
        const { status, contentType, body } = await probe();
        return reply.status(status).type(contentType).send(body);
      });
    }
    serveApi(scope, { notifier, countRefusal: metrics.countRefusal }, complain);
    await serveConsole(scope, context, notifier, { logger, complain });
    await serveBoard(scope, context, notifier, complain, logger);
  });
  return app;
}
