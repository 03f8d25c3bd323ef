import { unescape } from 'node:querystring';
import type { Connection } from './connection.js';

export interface OutboundRequest {
  url: URL;
  headers: Readonly<Record<string, string>>;
  body: string;
}

export interface InboundResponse {
  status: number;
  /** Names are in lower case. */
  headers: Readonly<Record<string, string | string[] | undefined>>;
  /** The start of the body. */
  body: string;
  /** Whether `body` stops short of what was sent. */
  isCut: boolean;
}

type Exchanged = { response: InboundResponse } | { error: Error } | { isLate: true };

const MOST_BODY_BYTES = 32 * 1024;
// The status decides the outcome, so a slow body is not worth a slot for long.
const BODY_WAIT_MS = 2000;

export function basicCredentials({ username, password }: URL): string | undefined {
  if (username === '' && password === '') return undefined;
  return Buffer.from(`${unescape(username)}:${unescape(password)}`).toString('base64');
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
 * One POST on one connection, settled by `deadline` whatever the other side does. The connection has
 * `connectByMs` to be made at all, and is destroyed unless the response ends cleanly.
 */
export function exchange(
  connection: Connection,
  request: OutboundRequest,
  deadline: number,
  connectByMs: number,
): Promise<Exchanged> {
  return new Promise((resolve) => {
    const chunks: Buffer[] = [];
    let head: Pick<InboundResponse, 'status' | 'headers'> | undefined;
    let size = 0;
    let isSettled = false;
    let timer = setTimeout(() => {
      if (connection.phase === 'connecting') settle({ isLate: true });
      else settleBy(deadline);
    }, connectByMs);

    function settleBy(time: number): void {
      clearTimeout(timer);
      timer = setTimeout(settle, Math.max(0, time - performance.now()), { isLate: true });
    }

    function settle(problem?: Exchanged): void {
      if (isSettled) return;
      isSettled = true;
      clearTimeout(timer);
      const isCut = problem !== undefined;
      // Outside undici's parser, which must not have its socket closed under it.
      if (isCut) queueMicrotask(connection.destroy.bind(connection));
      if (head === undefined) resolve(problem ?? { isLate: true });
      else resolve({ response: { ...head, body: Buffer.concat(chunks).toString(), isCut } });
    }

    const { url, body } = request;
    connection.client.dispatch(
      { method: 'POST', path: url.pathname + url.search, headers: headersOf(request), body },
      {
        onRequestStart(controller) {
          // A process that was frozen must not send what another has taken over.
          if (performance.now() < deadline) return;
          settle({ isLate: true });
          controller.abort(new Error('The deadline has passed.'));
        },
        onResponseStart(_controller, status, headers) {
          if (status < 200 || isSettled) return;
          head = { status, headers };
          settleBy(Math.min(deadline, performance.now() + BODY_WAIT_MS));
        },
        onResponseData(_controller, chunk) {
          if (isSettled) return;
          chunks.push(chunk.subarray(0, MOST_BODY_BYTES - size));
          size += chunk.length;
          if (size > MOST_BODY_BYTES) settle({ isLate: true });
        },
        onResponseEnd() {
          settle();
        },
        onResponseError(_controller, error) {
          settle({ error });
        },
      },
    );
  });
}
