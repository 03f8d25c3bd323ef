import { STATUS_CODES } from 'node:http';
import { toJsonSchema } from '../intake/json-schemas.js';
import { queueNameSchema } from '../operations/queues.js';
import { componentSchemas, linkTo, type SchemaName } from './components.js';
import { PROBLEM_TYPE } from './problem.js';
import type { Route } from './route.js';
import { routes } from './routes.js';

export const OPENAPI_PATH = '/v1/openapi.json';

const TEXT_PARAMETER = {
  in: 'path',
  required: true,
  description: 'Percent-encoded, slashes included.',
  schema: { type: 'string' },
};

const JOB_PARAMETER = { name: 'job', in: 'path', required: true, schema: { type: 'integer' } };
const QUEUE_PARAMETER = { name: 'name', in: 'path', required: true, schema: toJsonSchema(queueNameSchema) };

export const successStatus = ({ status, answer }: Route): number => status ?? (answer ? 200 : 204);

const contentOf = (name: SchemaName, type = 'application/json'): object => ({
  [type]: { schema: linkTo(name) },
});

function problemsOf(statuses: number[]): Record<number, object> {
  const content = contentOf('Problem', PROBLEM_TYPE);
  return Object.fromEntries(
    statuses.map((status) => [status, { description: STATUS_CODES[status], content }]),
  );
}

function describeRoute(operationId: string, route: Route): object {
  const { path, summary, query, body, answer, problems = [] } = route;
  const filters = Object.entries((query && toJsonSchema(query).properties) ?? {});
  const status = successStatus(route);
  return {
    operationId,
    summary,
    parameters: [
      ...['tenant', 'id']
        .filter((name) => path.includes(`:${name}`))
        .map((name) => ({ name, ...TEXT_PARAMETER })),
      ...(path.includes(':job') ? [JOB_PARAMETER] : []),
      ...(path.includes(':name') ? [QUEUE_PARAMETER] : []),
      ...filters.map(([name, schema]) => ({ name, in: 'query', schema })),
    ],
    ...(body && { requestBody: { required: body.advice !== undefined, content: contentOf(body.schema) } }),
    responses: {
      [status]: { description: STATUS_CODES[status], ...(answer && { content: contentOf(answer) }) },
      ...problemsOf([400, 401, ...problems, ...(body ? [413] : []), 503]),
    },
  };
}

export function openApiDocument(): object {
  const paths: Record<string, object> = {};
  for (const [name, route] of Object.entries(routes)) {
    const path = route.path.replace(/:(\w+)/g, '{$1}');
    paths[path] = { ...paths[path], [route.method.toLowerCase()]: describeRoute(name, route) };
  }
  paths[OPENAPI_PATH] = {
    get: {
      operationId: 'describeApi',
      summary: 'This document',
      responses: {
        200: { description: 'OK', content: { 'application/json': { schema: { type: 'object' } } } },
        ...problemsOf([401]),
      },
    },
  };
  return {
    openapi: '3.1.0',
    info: { title: 'cronengine-notify', version: '1' },
    servers: [{ url: '/' }],
    security: [{ token: [] }],
    paths,
    webhooks: {
      event: {
        post: {
          operationId: 'receiveEvent',
          summary: 'What a channel of the type webhook receives',
          security: [],
          requestBody: { required: true, content: contentOf('WebhookBody') },
          responses: { '2XX': { description: 'Delivered' } },
        },
      },
    },
    components: {
      securitySchemes: { token: { type: 'http', scheme: 'bearer', description: 'NOTIFY_ADMIN_TOKEN' } },
      schemas: componentSchemas(),
    },
  };
}
