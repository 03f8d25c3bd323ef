import { randomBytes } from 'node:crypto';
import { createServer, type IncomingHttpHeaders, type ServerResponse } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { listen } from '../support/ports.js';
import type { startProcess } from '../support/processes.js';
import type { World } from '../support/world.js';

interface Attribute {
  key: string;
  value: Value;
}

interface Value {
  stringValue?: string;
  intValue?: number;
  arrayValue?: { values: Value[] };
}

export interface Span {
  name: string;
  traceId: string;
  spanId: string;
  startTimeUnixNano: string;
  endTimeUnixNano: string;
  status: { code: number };
  links: { traceId: string; spanId: string }[];
  attributes: Record<string, unknown>;
  events: { timeUnixNano: string; attributes: Record<string, unknown> }[];
  resource: Record<string, unknown>;
}

const plain = ({ stringValue, intValue, arrayValue }: Value): unknown =>
  stringValue ?? intValue ?? arrayValue?.values.map(plain);
const recordOf = (attributes: Attribute[]) =>
  Object.fromEntries(attributes.map(({ key, value }) => [key, plain(value)]));

function spansIn(body: Buffer): Span[] {
  return JSON.parse(body.toString()).resourceSpans.flatMap(({ resource, scopeSpans }) =>
    scopeSpans
      .flatMap(({ spans }) => spans)
      .map((span) => ({
        ...span,
        attributes: recordOf(span.attributes),
        events: span.events.map((event) => ({ ...event, attributes: recordOf(event.attributes) })),
        resource: recordOf(resource.attributes),
      })),
  );
}

/** An OTLP receiver on loopback. It reads the spans of JSON requests. */
export async function startCollector(
  world: World,
  answer: (response: ServerResponse, spans: Span[]) => unknown = (response) => response.end(),
) {
  const requests: { path?: string; headers: IncomingHttpHeaders; body: Buffer }[] = [];
  const spans: Span[] = [];
  const server = createServer(async (request, response) => {
    const [{ url: path, headers }, body] = [request, await buffer(request)];
    const received = headers['content-type'] === 'application/json' ? spansIn(body) : [];
    requests.push({ path, headers, body });
    spans.push(...received);
    await answer(response, received);
  });
  const url = `http://127.0.0.1:${await listen(server)}`;
  world.onEnd(() => server.close().closeAllConnections());
  return {
    url,
    requests,
    spans,
    variables: { OTEL_EXPORTER_OTLP_ENDPOINT: url, OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json' },
    linkedTo: (name: string, { traceId, spanId }: Trace) =>
      spans.filter(
        (span) =>
          span.name === name && span.links.some((link) => link.traceId === traceId && link.spanId === spanId),
      ),
  };
}

/** A span of a scheduler. */
export function newTrace() {
  const [traceId, spanId] = [16, 8].map((bytes) => randomBytes(bytes).toString('hex'));
  return { traceId, spanId, traceparent: `00-${traceId}-${spanId}-01` };
}

type Trace = ReturnType<typeof newTrace>;

/** Stops a service as an operator would, and gives its log. */
export async function stopForLog({ child, exited, output }: ReturnType<typeof startProcess>) {
  child.kill('SIGTERM');
  if ((await exited) !== 0) throw new Error(`The service did not stop cleanly:\n${output.stderr}`);
  return output.stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
}
