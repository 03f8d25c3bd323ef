import type { FastifyInstance } from 'fastify';
import { MOST_BYTES_PER_CALL } from '../intake/limits.js';
import { NotifyError } from '../base/errors.js';
import type { Complain } from '../base/logger.js';
import { isNothing, readJson, readQuery, refuseBody, refuseQuery } from './input.js';
import { largeBodiesInTurn } from './large-bodies.js';
import { OPENAPI_PATH, openApiDocument, successStatus } from './openapi.js';
import { explain, sendProblem } from './problem.js';
import type { ApiParts, Route } from './route.js';
import { routes } from './routes.js';

function bodyFor({ body: expected }: Route, bytes: unknown): unknown {
  const body = readJson(bytes, expected?.invalid ?? 'invalid_request');
  if (expected === undefined) refuseBody(body);
  else if (expected.advice === undefined) return isNothing(body) ? {} : body;
  else if (body === undefined)
    throw new NotifyError(expected.invalid, `The body is empty. ${expected.advice}`);
  return body;
}

export function serveApi(app: FastifyInstance, parts: ApiParts, complain: Complain): void {
  const forMessages = { bodyLimit: MOST_BYTES_PER_CALL, preParsing: largeBodiesInTurn() };
  for (const route of Object.values(routes)) {
    app.route<{ Params: { tenant?: string; id?: string; job?: string; name?: string } }>({
      method: route.method,
      url: route.path,
      ...(route.body?.schema === 'Messages' && forMessages),
      async handler(request, reply) {
        if (route.query === undefined) refuseQuery(request.query, route.body !== undefined);
        const call = {
          tenant: request.params.tenant ?? '',
          id: request.params.id ?? request.params.job ?? request.params.name ?? '',
          query: readQuery(request.query),
          body: bodyFor(route, request.body),
        };
        const answer = await route.handle({ ...parts, ...call });
        return reply.status(successStatus(route)).send(answer);
      },
      errorHandler(error, _request, reply) {
        const found = explain(error, complain, route.body?.invalid);
        // A refused definition is someone's typo at a settings page, not an alert that went unsent.
        if (found.reason?.code === 'invalid_message') parts.countRefusal(found.reason.code);
        sendProblem(reply, found);
      },
    });
  }
  const document = openApiDocument();
  app.get(OPENAPI_PATH, () => document);
}
