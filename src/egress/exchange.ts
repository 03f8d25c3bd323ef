import type { Connection } from './connection.js';
import { HeadReader } from './head-reader.js';
import { basicCredentials, type InboundResponse, type OutboundRequest } from './http.js';

/** With no response and no error, the time ran out. */
type Exchanged = { response: InboundResponse } | { error: Error | undefined; wasSilent: boolean };

const MOST_BODY_BYTES = 32 * 1024;
// The status decides the outcome, so a slow body is not worth a slot for long.
const BODY_WAIT_MS = 2000;

class NotHttpError extends Error {
  readonly code = 'NOT_HTTP';
}

function headersOf({ url, headers }: OutboundRequest): Record<string, string> {
  const credentials = basicCredentials(url);
  return {
    'Content-Type': 'application/json',
    ...headers,
    ...(credentials !== undefined && { Authorization: `Basic ${credentials}` }),
    host: url.host.replace(/\.(?=(:\d+)?$)/, ''),
  };
}

/**
 * One POST on an open connection, settled by `deadline` whatever the other side does. Once a final status
 * has arrived there is a response. The connection is destroyed unless all of that was tidy.
 */
export function exchange(
  connection: Connection,
  request: OutboundRequest,
  deadline: number,
): Promise<Exchanged> {
  return new Promise((resolve) => {
    const reader = new HeadReader();
    const chunks: Buffer[] = [];
    let head: Pick<InboundResponse, 'status' | 'headers'> | undefined;
    let size = 0;
    let isSettled = false;
    let timer = settleBy(deadline);

    function settleBy(time: number): NodeJS.Timeout {
      return setTimeout(settle, Math.max(0, time - performance.now()), 'cut');
    }

    function settle(ending: 'whole' | 'cut', error?: Error): void {
      if (isSettled) return;
      isSettled = true;
      clearTimeout(timer);
      const isCut = ending === 'cut';
      // Outside undici's parser, which must not have its socket closed under it.
      if (isCut || reader.hasPreamble) queueMicrotask(connection.destroy.bind(connection));
      const response = head ? { body: Buffer.concat(chunks).toString(), isCut, ...head } : reader.salvage();
      resolve(response === undefined ? { error, wasSilent: reader.isEmpty } : { response });
    }

    function readHead(text: string): void {
      if (isSettled) return;
      const hadStatus = reader.status !== 0;
      const progress = reader.read(text);
      if (!hadStatus && reader.status !== 0) {
        clearTimeout(timer);
        timer = settleBy(Math.min(deadline, performance.now() + BODY_WAIT_MS));
      }
      if (progress === 'hopeless') settle('cut', new NotHttpError());
      if (progress !== 'finished') return;
      connection.intercept = undefined;
      connection.forward(reader.text);
    }

    const { url, body } = request;
    connection.client.dispatch(
      { method: 'POST', path: url.pathname + url.search, headers: headersOf(request), body },
      {
        onRequestStart(controller) {
          // No sooner: what came before the request is no answer to it.
          connection.intercept = readHead;
          // A process that was frozen must not send what another has taken over.
          if (performance.now() < deadline) return;
          settle('cut');
          controller.abort(new Error('The deadline has passed.'));
        },
        onResponseStart(_controller, status, headers) {
          head = { status, headers };
        },
        onResponseData(_controller, chunk) {
          if (isSettled) return;
          chunks.push(chunk.subarray(0, MOST_BODY_BYTES - size));
          size += chunk.length;
          if (size > MOST_BODY_BYTES) settle('cut');
        },
        onResponseEnd() {
          settle('whole');
        },
        onResponseError(_controller, error) {
          settle('cut', error);
        },
      },
    );
  });
}
