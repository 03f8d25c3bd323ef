import { SpanKind, SpanStatusCode, type Span } from '@opentelemetry/api';
import {
  defaultResource,
  detectResources,
  envDetector,
  resourceFromAttributes,
} from '@opentelemetry/resources';
import { BasicTracerProvider, BatchSpanProcessor } from '@opentelemetry/sdk-trace-base';
import { within } from '../deadline.js';
import type { Collector } from './collector.js';
import { createExporter } from './exporter.js';
import { MOST_LISTED, type FinishedSpan, type Tracing } from './span.js';
import { spanContextOf } from './traceparent.js';

const NAME = 'cronengine-notify';
// With a service's own margin, this stays within the ten seconds that a stop may take beyond an attempt.
const FLUSH_MS = 2000;
const LINKED_TRACE = 'cronengine.linked_trace_id';

function link(span: Span, traceparents: FinishedSpan['traceparents'], at: number): void {
  const distinct = [...new Set(traceparents)].filter((each) => each !== undefined);
  const contexts = distinct.slice(0, MOST_LISTED).map(spanContextOf);
  span.addLinks(contexts.map((context) => ({ context: { ...context, isRemote: true } })));
  // Jaeger follows a link one way only. Its search matches whole values, of a span or of its events.
  const traceIds = new Set(contexts.map(({ traceId }) => traceId));
  for (const traceId of traceIds) {
    if (traceIds.size === 1) span.setAttribute(LINKED_TRACE, traceId);
    else span.addEvent('linked', { [LINKED_TRACE]: traceId }, at);
  }
}

/** A provider of its own, as the global one belongs to the application around the library. */
export function openTracing(collector: Collector, onLoss: (cause: string) => void): Tracing {
  const exporter = createExporter(collector, onLoss);
  // The sampler, the limits and the batching are read from the environment.
  const provider = new BasicTracerProvider({
    resource: defaultResource()
      .merge(resourceFromAttributes({ 'service.name': NAME }))
      .merge(detectResources({ detectors: [envDetector] })),
    spanProcessors: [new BatchSpanProcessor(exporter)],
  });
  const tracer = provider.getTracer(NAME);
  let stopping: Promise<void> | undefined;

  function stop(): Promise<void> {
    exporter.hurry(FLUSH_MS);
    // The exporter has reported the cause.
    const flushed = provider.shutdown().catch(() => undefined);
    return within(FLUSH_MS, flushed, () => {
      onLoss('the collector did not take them before the stop');
    });
  }

  return {
    record({ name, startedAt, durationMs, traceparents, attributes, errorCode }) {
      const isAttempt = name === 'attempt';
      const span = tracer.startSpan(name, {
        kind: isAttempt ? SpanKind.CLIENT : SpanKind.PRODUCER,
        // Accepting is a part of the caller's span, if its application has one open.
        root: isAttempt,
        startTime: new Date(startedAt),
        attributes,
      });
      if (!span.isRecording()) return undefined;
      link(span, traceparents, startedAt);
      if (errorCode !== undefined)
        span.setAttribute('error.type', errorCode).setStatus({ code: SpanStatusCode.ERROR });
      span.end(startedAt + durationMs);
      const { traceId, spanId } = span.spanContext();
      return { trace_id: traceId, span_id: spanId };
    },
    stop: () => (stopping ??= stop()),
  };
}
