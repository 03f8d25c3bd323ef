import type { AppControllerRoute, BullBoardRequest } from '@bull-board/api/typings/app';
import { z } from 'zod';
import { isKnownDelivery } from '../../store/deliveries/history.js';
import { asInboxRecord } from '../../intake/inbox-record.js';
import type { Notifier } from '../../operations/notifier.js';
import { DELIVERIES_QUEUE, INBOX_QUEUE } from '../../redis/queues/queues.js';
import { NotifyError } from '../../base/errors.js';
import type { BoardContext } from './queues.js';

type Handler = AppControllerRoute['handler'];
type Answer = Awaited<ReturnType<Handler>>;

/** When an answer was read. The page gives it back with an action, which then leaves alone what has ended since. */
export const AS_OF_HEADER = 'x-as-of';

const NOT_OFFERED =
  'The board can pause and resume queues, retry, send or cancel deliveries, and clean finished inbox jobs.';
const NO_FINISHED_REMOVAL = 'This delivery has finished, and stays in the history until that is pruned.';
const NO_INBOX_RETRY =
  'An inbox job loses its credentials once it is read, so it cannot be retried. Correct the message and send it again.';
const NO_MASS_REPEAT = 'Only failed deliveries can be retried all at once. Retry a delivered one by itself.';

const parametersSchema = z.object({
  queueName: z.string().default(''),
  jobId: z.string().default(''),
  queueStatus: z.string().default(''),
  as_of: z.string().optional(),
});

type Action = (
  parameters: z.infer<typeof parametersSchema>,
  proceed: () => Promise<Answer>,
) => Promise<Answer>;

const refuse = (message: string): Answer => ({
  status: 403,
  body: { error: { key: 'ERRORS.FORBIDDEN' }, message },
});
const DONE: Answer = { status: 204, body: {} };
const isFinished = (state: string): boolean => state === 'failed' || state === 'completed';

/** Only a job that was set aside still has its messages. */
async function retryIfSetAside(inbox: BoardContext['queues']['inbox'], id: string): Promise<boolean> {
  const job = await inbox.getJob(id);
  if (job === undefined || asInboxRecord(job.data)?.sealed === undefined) return false;
  await job.retry();
  return true;
}

/** The only changes that the board may make. BullMQ's own would miss the state kept beside a delivery. */
function allowedChanges({ store, queues }: BoardContext, notifier: Notifier): Record<string, Action> {
  const { deliveries } = notifier;
  const switchQueues =
    (change: 'pause' | 'resume'): Action =>
    async ({ queueName }) => {
      for (const name of queueName ? [queueName] : [DELIVERIES_QUEUE, INBOX_QUEUE])
        await notifier.queues[change](name);
      return DONE;
    };

  return {
    '/api/queues/pause': switchQueues('pause'),
    '/api/queues/resume': switchQueues('resume'),
    '/api/queues/:queueName/pause': switchQueues('pause'),
    '/api/queues/:queueName/resume': switchQueues('resume'),
    async '/api/queues/:queueName/:jobId/promote'({ queueName, jobId }) {
      if (queueName !== DELIVERIES_QUEUE) return refuse(NOT_OFFERED);
      await deliveries.send(jobId);
      return DONE;
    },
    async '/api/queues/:queueName/:jobId/retry'({ queueName, jobId, as_of }) {
      // The page cannot ask a second time. The console, to which each delivery links, can.
      if (queueName === DELIVERIES_QUEUE) await deliveries.replay(jobId, { as_of, unless_misleading: true });
      else if (!(await retryIfSetAside(queues.inbox, jobId))) return refuse(NO_INBOX_RETRY);
      return DONE;
    },
    async '/api/queues/:queueName/retry/:queueStatus'({ queueName, queueStatus, as_of }) {
      if (queueStatus !== 'failed') return refuse(NO_MASS_REPEAT);
      if (queueName !== DELIVERIES_QUEUE) {
        const ids = await queues.inbox.getRanges(['failed'], 0, -1, true);
        let retried = 0;
        for (const id of ids) if (await retryIfSetAside(queues.inbox, id)) retried++;
        return { body: { retried, skipped: ids.length - retried } };
      }
      const failed = await queues.deliveries.getFailedCount();
      const { replayed, superseded } = await deliveries.replayMany({ as_of });
      return { body: { retried: replayed, skipped: Math.max(superseded, failed - replayed) } };
    },
    async '/api/queues/:queueName/:jobId/clean'({ queueName, jobId }, proceed) {
      if (queueName === INBOX_QUEUE)
        return isFinished(await queues.inbox.getJobState(jobId)) ? proceed() : refuse(NOT_OFFERED);
      if (!(await isKnownDelivery(store, { id: jobId }))) return proceed();
      if ((await deliveries.get(jobId)).state !== 'pending') return refuse(NO_FINISHED_REMOVAL);
      await deliveries.cancel(jobId);
      return DONE;
    },
    // Its next job cannot be removed in any other way.
    async '/api/queues/:queueName/job-schedulers/:schedulerId/remove'({ queueName }, proceed) {
      return queueName === DELIVERIES_QUEUE ? proceed() : refuse(NOT_OFFERED);
    },
    async '/api/queues/:queueName/clean/:queueStatus'({ queueName, queueStatus }, proceed) {
      return queueName === INBOX_QUEUE && isFinished(queueStatus) ? proceed() : refuse(NOT_OFFERED);
    },
  };
}

// Bull Board reads a flow past our redaction, and nothing here uses flows.
const FLOW_ROUTE = '/api/queues/:queueName/:jobId/flow';
const noFlow: Action = ({ jobId }) =>
  Promise.resolve({ body: { nodeId: jobId, isFlowNode: false, flowRoot: null } });

/** The parser's error quotes what a producer stored, such as a scheduler's template. */
function unquote(error: unknown): never {
  throw error instanceof SyntaxError
    ? new NotifyError('unavailable', 'A producer stored a job or scheduler that is not JSON.')
    : error;
}

/** Bull Board's routes, with every change refused unless it is listed above. */
export function restrictRoutes(
  routes: AppControllerRoute[],
  context: BoardContext,
  notifier: Notifier,
): AppControllerRoute[] {
  const changes = allowedChanges(context, notifier);

  function actionFor({ method, route }: AppControllerRoute): Action | undefined {
    if (method !== 'get') return changes[String(route)];
    return route === FLOW_ROUTE ? noFlow : (_parameters, proceed) => proceed();
  }

  return routes.map((route) => {
    const action = actionFor(route);
    function handler(request?: BullBoardRequest): Answer | Promise<Answer> {
      if (action === undefined) return refuse(NOT_OFFERED);
      const parameters = parametersSchema.parse({
        ...request?.params,
        as_of: request?.headers[AS_OF_HEADER],
      });
      return context.use(() => action(parameters, async () => route.handler(request)).catch(unquote));
    }
    return { ...route, handler };
  });
}
