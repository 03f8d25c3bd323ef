import { Counter, Histogram, type Registry } from 'prom-client';
import { shortages, type Shortage } from '../egress/shortage.js';
import { METRIC_PREFIX } from '../operations/metrics.js';
import type { Outcome } from '../providers/provider.js';
import { providers } from '../providers/registry.js';
import { reasonSchema, type ReasonCode } from '../base/errors.js';

export interface DeliveryMetrics {
  attempted(type: string, outcome: Outcome['kind'], durationMs: number): void;
  delivered(type: string, sinceAcceptanceMs: number): void;
  failed(reason: ReasonCode): void;
  postponed(shortage: Shortage): void;
}

const OUTCOMES: readonly Outcome['kind'][] = ['delivered', 'retry', 'failed', 'gone', 'moved'];

export function createDeliveryMetrics(registry: Registry): DeliveryMetrics {
  const counter = (name: string, help: string, labelNames: string[]): Counter =>
    new Counter({ name: METRIC_PREFIX + name, help, labelNames, registers: [registry] });
  const histogram = (name: string, help: string, buckets: number[]): Histogram =>
    new Histogram({ name: METRIC_PREFIX + name, help, buckets, labelNames: ['type'], registers: [registry] });

  const attempts = counter('attempts_total', 'Attempts, by channel type and outcome.', ['type', 'outcome']);
  const failures = counter('failed_deliveries_total', 'Deliveries that failed for good.', ['reason']);
  const postponements = counter('postponed_total', 'Sends put off for a shortage of our own.', ['shortage']);
  const duration = histogram(
    'attempt_duration_seconds',
    'One attempt, DNS included.',
    [0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30],
  );
  const latency = histogram(
    'delivery_latency_seconds',
    'From acceptance to delivery.',
    [0.025, 0.1, 0.25, 1, 2.5, 10, 30, 60, 300, 1800, 7200, 86_400],
  );

  // A series that appears only with its first count shows no increase.
  for (const type of providers.keys()) for (const outcome of OUTCOMES) attempts.inc({ type, outcome }, 0);
  for (const reason of reasonSchema.shape.code.options) failures.inc({ reason }, 0);
  for (const shortage of shortages) postponements.inc({ shortage }, 0);

  return {
    attempted(type, outcome, durationMs) {
      attempts.inc({ type, outcome });
      duration.observe({ type }, durationMs / 1000);
    },
    delivered(type, sinceAcceptanceMs) {
      latency.observe({ type }, Math.max(0, sinceAcceptanceMs) / 1000);
    },
    failed(reason) {
      failures.inc({ reason });
    },
    postponed(shortage) {
      postponements.inc({ shortage });
    },
  };
}
