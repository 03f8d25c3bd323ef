import { OTLPTraceExporter as JsonExporter } from '@opentelemetry/exporter-trace-otlp-http';
import { OTLPTraceExporter as ProtobufExporter } from '@opentelemetry/exporter-trace-otlp-proto';
import type { SpanExporter } from '@opentelemetry/sdk-trace-base';
import { codeOf } from '../errors.js';
import type { Collector } from './collector.js';

/** Not its message, which can be the collector's own words, and so quote a header. */
function causeOf(error: Error): string {
  if ('code' in error && typeof error.code === 'number') return `the collector answered HTTP ${error.code}`;
  return codeOf(error) ?? 'the collector is busy, or did not answer in time';
}

interface Exporter extends SpanExporter {
  /** Shortens the exports from now on, whose retries would keep the library's process alive after its close. */
  hurry(timeoutMillis: number): void;
}

/** It reads its headers, timeout, compression and certificates from the environment. */
export function createExporter({ url, protocol }: Collector, onLoss: (cause: string) => void): Exporter {
  const OtlpExporter = protocol === 'http/json' ? JsonExporter : ProtobufExporter;
  const usual = new OtlpExporter({ url: url.href });
  let exporter = usual;
  return {
    export(spans, done) {
      exporter.export(spans, (result) => {
        if (result.error) onLoss(causeOf(result.error));
        done(result);
      });
    },
    hurry(timeoutMillis) {
      exporter = new OtlpExporter({ url: url.href, timeoutMillis });
    },
    async shutdown() {
      await Promise.all([usual.shutdown(), exporter.shutdown()]);
    },
  };
}
