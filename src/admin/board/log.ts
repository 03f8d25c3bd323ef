import type { FastifyInstance } from 'fastify';
import { z } from 'zod';
import { DELIVERY_ID } from '../../store/deliveries/job.js';
import { queueNameSchema } from '../../operations/queues.js';
import type { Logger } from '../../base/logger.js';

// Only what cannot be a credential: any other job's id is its producer's text.
const targetSchema = z.object({
  queueName: queueNameSchema.optional().catch(undefined),
  jobId: z.string().regex(DELIVERY_ID).optional().catch(undefined),
});

const LAST_FIXED_PART = /\/([\w-]+)(\/:\w+)?$/;

/** One line for each change that the board is asked for, done or not. */
export function logChanges(scope: FastifyInstance, logger: Logger): void {
  scope.addHook('onSend', ({ method, routeOptions, params }, { statusCode }, payload, done) => {
    if (method !== 'GET' && method !== 'HEAD') {
      const { queueName, jobId } = targetSchema.parse(params);
      const action = LAST_FIXED_PART.exec(routeOptions.url ?? '')?.[1];
      logger.info({ action, queue: queueName, delivery_id: jobId, status: statusCode }, 'board action');
    }
    done(null, payload);
  });
}
