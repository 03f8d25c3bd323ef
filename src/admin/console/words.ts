import type { EventType } from '../../contract/event.js';
import type { WaitReason } from '../../store/deliveries/waiting.js';
import type { ReasonCode } from '../../base/errors.js';

export const EVENT_NAMES: Record<EventType, string> = {
  'job.failed': 'Failure alert',
  'job.recovered': 'Recovery',
  'job.run.failed': 'Failed run',
  'job.run.succeeded': 'Successful run',
};

/** `end` stands in for a time that is not known. */
export const WAITS: Record<WaitReason, { name: string; end: string }> = {
  queued: { name: 'For a worker', end: 'It goes when one is free.' },
  paused: { name: 'Queue paused', end: 'It does not go before that is resumed.' },
  backoff: { name: 'Before a retry', end: 'It goes in its turn.' },
  retry_after: { name: 'Receiver asked to wait', end: 'It goes when that is over.' },
  pace: { name: "Provider's rate limit", end: 'It goes after those ahead of it.' },
  order: { name: 'Behind an older event', end: 'It goes when that one has ended.' },
  busy: { name: 'No free slot', end: 'It goes in its turn, as attempts end.' },
  shortage: { name: 'Trouble on our side', end: 'It goes when that is mended.' },
};

/** What an operator can do about a delivery that has failed. */
export const REMEDIES: Record<ReasonCode, string> = {
  http_status:
    "Read the receiver's answer below. Once the receiver, the URL or the secret is mended, replay.",
  smtp_error: "Read the mail relay's answer below. Once the address or the relay is mended, replay.",
  dns_error: "Check the receiver's name, then replay. If many channels have this, check our own DNS.",
  connection_error:
    'Check that the receiver is up, then replay. If many channels have this, check our own network.',
  tls_error: "Once the receiver's certificate is mended, replay.",
  timeout: 'Check that the receiver answers, then replay. If many channels have this, check our own network.',
  blocked_destination: 'Store the channel with a URL that leads to a public address, then replay.',
  invalid_channel: 'Store the channel with that field mended, then replay.',
  invalid_message: 'Have the scheduler send the message again, with that field mended.',
  unknown_channel: 'Store the channel, then replay.',
  channel_disabled: 'Enable the channel, then replay.',
  tenant_suspended: 'Resume the tenant, then replay.',
  channel_gone: 'Once the channel is mended, send it a test, then replay.',
  expired: 'Mend what held it back, then replay.',
  backlog_full: 'Mend the channel, so that its backlog drains.',
  cancelled: 'Replay it if it should go out after all.',
  superseded:
    'The receiver kept refusing it, and took a newer event of its job instead. Nothing needs doing.',
  internal_error: "See the workers' logs. Once what they name is mended, replay.",
};

/** For a channel or a tenant that is switched on again. */
export const AFTERWARDS =
  'It is told of jobs that are still down. Whatever else failed meanwhile needs a replay.';
