export type { Channel } from './store/channels/reads.js';
export type { WebhookEvent } from './contract/event.js';
export { verifyWebhook } from './contract/verify.js';
export type { Delivery } from './store/deliveries/history.js';
export {
  createDestinationPolicy,
  type DestinationPolicy,
  type DestinationPolicyOptions,
} from './egress/policy.js';
export type { Incident } from './store/incidents/incidents.js';
export type { Job } from './store/jobs/jobs.js';
export type { Notice } from './store/notices/notices.js';
export type { Receipt } from './intake/receipt.js';
export {
  createNotifier,
  type Notifier,
  type NotifierOptions,
  type ScopedNotifier,
} from './operations/notifier.js';
export type { Overview } from './operations/overview.js';
export type { Queue } from './operations/queues.js';
export type { Totals } from './operations/totals.js';
export { NotifyError, type Reason } from './base/errors.js';
export type { Tenant } from './store/tenants/tenants.js';
