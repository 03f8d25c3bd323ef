import { NotifyError } from '../base/errors.js';
import { MOST_LISTED, type FinishedSpan, type Tracing } from '../base/tracing/span.js';
import type { Accept } from './accept.js';
import type { ReadMessage } from './read-call.js';
import type { Receipt } from './receipt.js';

/** A call is one of the library, the command line or the HTTP API. */
type Source = 'call' | 'inbox' | 'stream';

function describe(
  source: Source,
  messages: readonly ReadMessage[],
  receipts: readonly Receipt[][],
): Pick<FinishedSpan, 'traceparents' | 'attributes'> {
  const all = receipts.flat();
  const having = (status: Receipt['status']): Receipt[] => all.filter((each) => each.status === status);
  const tenants = new Set(messages.map(({ plan }) => plan.tenant));
  // Few reports lead to anything, and those must not lose their links to the healthy ones.
  const eventful = messages.filter((_message, position) => receipts[position]?.length);
  return {
    traceparents: [...eventful, ...messages].map(({ plan }) => plan.traceparent),
    attributes: {
      'cronengine.source': source,
      'cronengine.tenant': tenants.size === 1 ? messages[0]?.plan.tenant : undefined,
      'cronengine.messages': messages.length,
      'cronengine.queued': having('queued').length,
      'cronengine.duplicate': having('duplicate').length,
      'cronengine.rejected': having('rejected').length,
      'cronengine.delivery_ids': all.flatMap(({ delivery_id }) => delivery_id ?? []).slice(0, MOST_LISTED),
    },
  };
}

/** Records one span for each batch, however many messages it has. */
export function withSpan(tracing: Tracing | undefined, source: Source, accept: Accept): Accept {
  if (tracing === undefined) return accept;
  return async (messages, ...others) => {
    if (messages.length === 0) return accept(messages, ...others);
    const [startedAt, started] = [Date.now(), performance.now()];
    let receipts: Receipt[][] = [];
    let errorCode: string | undefined;
    try {
      return (receipts = await accept(messages, ...others));
    } catch (error) {
      errorCode = error instanceof NotifyError ? error.code : 'unavailable';
      throw error;
    } finally {
      const durationMs = performance.now() - started;
      tracing.record({
        name: 'accept',
        startedAt,
        durationMs,
        errorCode,
        ...describe(source, messages, receipts),
      });
    }
  };
}
