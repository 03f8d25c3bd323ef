import { maskAnswerForJob, maskForJob } from '../providers/job-secrets.js';
import type { Delivery } from '../store/deliveries/history.js';

/** Without the secrets of its job's URL, which a name, an error or a receiver's echo may quote. */
export function masked(delivery: Delivery): Delivery {
  const { event, attempts, reason } = delivery;
  const mask = maskForJob(event.job.url);
  const maskReason = (given: Delivery['reason']): Delivery['reason'] =>
    given && { ...given, message: mask(given.message) };
  return {
    ...delivery,
    reason: maskReason(reason),
    attempts: attempts.map((each) => ({
      ...each,
      error: maskReason(each.error),
      response: each.response && maskAnswerForJob(event.job.url, each.response),
    })),
    event: {
      ...event,
      job: { ...event.job, name: mask(event.job.name) },
      run: { ...event.run, error: event.run.error && mask(event.run.error) },
    },
  };
}
