/** The most links of a span, and the most entries of a list among its attributes. */
export const MOST_LISTED = 128;

/** Work that is over. It holds ids, counts and codes: nothing of a destination, and no text of a user or a receiver. */
export interface FinishedSpan {
  name: 'accept' | 'attempt';
  startedAt: number;
  durationMs: number;
  /** The trace contexts to link to, those that matter most first. */
  traceparents: readonly (string | undefined)[];
  attributes: Record<string, string | number | string[] | undefined>;
  errorCode: string | undefined;
}

/** How a log line names a span. */
interface SpanIds {
  trace_id: string;
  span_id: string;
}

export interface Tracing {
  /** Queues the span, or drops it if the collector is behind. It gives no ids for one that is not sampled. */
  record(span: FinishedSpan): SpanIds | undefined;
  /** Sends what is queued. It returns in time, and never rejects. */
  stop(): Promise<void>;
}
