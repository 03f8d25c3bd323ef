import { withSpan } from '../intake/accept-span.js';
import { createAccept } from '../intake/accept.js';
import { createHeadroomCheck, MEMORY_SHARES } from '../intake/headroom.js';
import { beginCall, receiptsOfCall, type Call } from '../intake/read-call.js';
import type { Receipt } from '../intake/receipt.js';
import { refusedReports } from '../intake/refused-reports.js';
import { noteRefusals } from '../store/jobs/jobs.js';
import { within } from '../base/deadline.js';
import { messageOf, type Reason } from '../base/errors.js';
import type { Scope } from '../base/names.js';
import { loadSettings, type SettingsOverrides } from '../base/settings.js';
import { startTracing } from '../base/tracing/start.js';
import { createChannelOperations, type ChannelOperations } from './channels.js';
import { openContext, type Context } from './context.js';
import { createDeliveryOperations, type DeliveryOperations } from './deliveries.js';
import { createIncidentOperations, type IncidentOperations } from './incidents.js';
import { createJobOperations, type JobOperations } from './jobs.js';
import { createNoticeOperations, type NoticeOperations } from './notices.js';
import { readOverview, type Overview } from './overview.js';
import { createQueueOperations, type QueueOperations } from './queues.js';
import { createTenantOperations, parseTenant, type TenantId, type TenantOperations } from './tenants.js';
import { readTotals, type Totals } from './totals.js';

const NOTE_WAIT_MS = 250;

/** What can be done for one tenant, which reaches nothing of any other. Every failure is a `NotifyError`. */
export interface ScopedNotifier {
  /** Takes one message or an array, and gives a flat array of receipts. Safe to repeat. */
  enqueue(message: unknown): Promise<Receipt[]>;
  readonly channels: ChannelOperations;
  readonly deliveries: DeliveryOperations;
  readonly incidents: IncidentOperations;
  readonly jobs: JobOperations;
  readonly notices: NoticeOperations;
  /** How many jobs are down and untold, how the channels are, and how many deliveries wait. */
  totals(): Promise<Totals>;
}

/** Its lists and bulk changes cover every tenant, while a channel, job or event id means the one with no tenant. */
export interface Notifier extends ScopedNotifier {
  /** Throws `invalid_request` for an id that no tenant can have. It costs nothing, and needs no closing. */
  tenant(id: TenantId): ScopedNotifier;
  readonly tenants: TenantOperations;
  readonly queues: QueueOperations;
  /** What waits and why, and what has gone out lately, across all tenants. */
  overview(): Promise<Overview>;
  /** Lets calls under way finish, then disconnects. */
  close(): Promise<void>;
}

/** Each overrides the variable of the same name: `redisUrl` is REDIS_URL, `prefix` is NOTIFY_PREFIX. */
export type NotifierOptions = Pick<
  SettingsOverrides,
  | 'redisUrl'
  | 'redisSentinels'
  | 'redisSentinelName'
  | 'redisSentinelPassword'
  | 'redisCluster'
  | 'redisReplicas'
  | 'prefix'
  | 'encryptionKeys'
  | 'ownHosts'
  | 'blocked'
  | 'allowedNetworks'
  | 'dnsServers'
  | 'timeoutMs'
  | 'channelBacklog'
>;

export function notifierOn(context: Context): Notifier {
  const { store, policy, use, replicated, tracing, close } = context;
  const checkHeadroom = createHeadroomCheck(store, MEMORY_SHARES.producer);
  const write = createAccept(context, checkHeadroom);
  const accept = withSpan(tracing, 'call', (...call) => use(() => replicated(() => write(...call))));
  /** The caller hears of the refusal in any case, and soon. */
  async function noteRefused(message: unknown, outcome: Call | Reason, tenant: Scope): Promise<void> {
    const refused = refusedReports(message, outcome, tenant);
    if (refused.length > 0)
      await within(
        NOTE_WAIT_MS,
        use(() => write([], refused.length).then(() => noteRefusals(store, refused))).catch(() => undefined),
        () => undefined,
      );
  }

  const scopedTo = (tenant: Scope): ScopedNotifier => ({
    async enqueue(message) {
      let call: Call;
      try {
        call = beginCall(message, policy, Date.now(), tenant);
      } catch (error) {
        await noteRefused(message, { code: 'invalid_message', message: messageOf(error) }, tenant);
        throw error;
      }
      const receipts = receiptsOfCall(call, await accept(call.messages, 0, call.readRest));
      await noteRefused(message, call, tenant);
      return receipts;
    },
    channels: createChannelOperations(context, tenant, checkHeadroom),
    deliveries: createDeliveryOperations(context, tenant),
    incidents: createIncidentOperations(context, tenant),
    jobs: createJobOperations(context, tenant),
    notices: createNoticeOperations(context, tenant),
    totals: () => use(() => readTotals(store, tenant)),
  });
  return {
    ...scopedTo(undefined),
    tenant: (id) => scopedTo(parseTenant(id)),
    tenants: createTenantOperations(context),
    queues: createQueueOperations(context),
    overview: () => use(() => readOverview(context)),
    close,
  };
}

/** Rejects for wrong settings alone. It does not wait for Redis, so a scheduler can start while Redis is away. */
export async function createNotifier(options: NotifierOptions = {}): Promise<Notifier> {
  const settings = loadSettings(process.env, options);
  return notifierOn(openContext(settings, await startTracing()));
}
