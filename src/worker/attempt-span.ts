import type { OpenChannel } from '../store/channels/opener.js';
import type { Waiting } from '../dispatch/gather.js';
import { MOST_LISTED, type FinishedSpan } from '../base/tracing/span.js';
import type { AttemptResult } from './attempt.js';
import type { Digest } from './digest.js';

interface Attempted extends Waiting {
  channel: OpenChannel;
  digest: Digest | undefined;
  attemptsSpent: number;
}

/** An attempt's span. A reason's message stays out of it, as that can name the host or quote the response. */
export function spanOf(
  { id, data, channel, digest, attemptsSpent }: Attempted,
  { outcome, record }: AttemptResult,
): FinishedSpan {
  const covered = [{ id, data }, ...(digest?.others ?? [])];
  const statusName = channel.sender.way === 'mail' ? 'cronengine.smtp_status' : 'http.response.status_code';
  return {
    name: 'attempt',
    startedAt: Date.parse(record.at),
    durationMs: record.duration_ms,
    traceparents: covered.map((each) => each.data.traceparent),
    errorCode: record.error?.code,
    attributes: {
      'cronengine.delivery_id': id,
      'cronengine.tenant': data.tenant,
      'cronengine.job_id': data.event.job.id,
      'cronengine.event_id': data.event.id,
      'cronengine.event_type': data.event.type,
      'cronengine.channel_id': data.channel,
      'cronengine.channel_type': channel.type,
      'cronengine.attempt': attemptsSpent,
      'cronengine.outcome': outcome.kind,
      'cronengine.digest_id': digest?.id,
      'cronengine.covered': digest && covered.length,
      'cronengine.delivery_ids': digest && covered.slice(0, MOST_LISTED).map((each) => each.id),
      [statusName]: record.status ?? undefined,
    },
  };
}
