import type { Notifier } from '../../src/operations/notifier.js';

/** Whether the inbox and its stream are empty, and no delivery is pending. */
export async function isIdle(notifier: Notifier) {
  const seemsIdle = async () => {
    const { queues, pending, in_flight } = await notifier.overview();
    return pending + in_flight + queues.find(({ name }) => name === 'inbox')!.backlog === 0;
  };
  // An overview is not of one moment, so it can miss a message that is just turning into deliveries.
  return (await seemsIdle()) && seemsIdle();
}
