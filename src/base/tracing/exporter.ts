import { OTLPExporterBase } from '@opentelemetry/otlp-exporter-base';
import {
  convertLegacyHttpOptions,
  createOtlpHttpExportDelegate,
} from '@opentelemetry/otlp-exporter-base/node-http';
import {
  JsonTraceSerializer,
  ProtobufTraceSerializer,
  TraceExporterMetricsHelper,
} from '@opentelemetry/otlp-transformer';
import type { SpanExporter } from '@opentelemetry/sdk-trace-base';
import { z } from 'zod';
import { codeOf } from '../errors.js';
import type { Collector } from './collector.js';

/** Not its message, which can be the collector's own words, and so quote a header. */
function causeOf(error: Error): string {
  if ('code' in error && typeof error.code === 'number') return `the collector answered HTTP ${error.code}`;
  return codeOf(error) ?? 'the collector is busy, or did not answer in time';
}

const ENCODINGS = {
  'http/json': { serializer: JsonTraceSerializer, type: 'application/json' },
  'http/protobuf': { serializer: ProtobufTraceSerializer, type: 'application/x-protobuf' },
};

// JSON has a 64-bit number as text.
const rejectionSchema = z.object({
  partialSuccess: z.object({ rejectedSpans: z.coerce.number().positive() }),
});

/** OpenTelemetry's own exporter, put together from its parts: whole, it takes rejected spans for a success. */
function openOtlp(
  { url, protocol }: Collector,
  onLoss: (cause: string) => void,
  limits: { timeoutMillis?: number } = {},
): SpanExporter {
  const { serializer, type } = ENCODINGS[protocol];
  const deserializeResponse: typeof serializer.deserializeResponse = (bytes) => {
    const response = serializer.deserializeResponse(bytes);
    const { data } = rejectionSchema.safeParse(response);
    if (data) onLoss(`the collector rejected ${data.partialSuccess.rejectedSpans} of them`);
    return response;
  };
  const given = { url: url.href, ...limits };
  // eslint-disable-next-line @typescript-eslint/no-deprecated -- Nothing else reads the variables, and its own exporters call it.
  const options = convertLegacyHttpOptions(given, 'TRACES', 'v1/traces', { 'Content-Type': type });
  return new OTLPExporterBase(
    createOtlpHttpExportDelegate(
      options,
      { ...serializer, deserializeResponse },
      'otlp_http_span_exporter',
      TraceExporterMetricsHelper,
      undefined,
    ),
  );
}

interface Exporter extends SpanExporter {
  /** Shortens the exports from now on, whose retries would keep the library's process alive after its close. */
  hurry(timeoutMillis: number): void;
}

/** It reads its headers, timeout, compression and certificates from the environment. */
export function createExporter(collector: Collector, onLoss: (cause: string) => void): Exporter {
  const usual = openOtlp(collector, onLoss);
  let exporter = usual;
  return {
    export(spans, done) {
      exporter.export(spans, (result) => {
        if (result.error) onLoss(causeOf(result.error));
        done(result);
      });
    },
    hurry(timeoutMillis) {
      exporter = openOtlp(collector, onLoss, { timeoutMillis });
    },
    async shutdown() {
      await Promise.all([usual.shutdown(), exporter.shutdown()]);
    },
  };
}
