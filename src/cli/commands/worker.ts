import { defineCommand } from '../define.js';

export const worker = defineCommand('worker', 'take messages from the inbox and make deliveries', [
  '$0 worker --settings .env',
  'NOTIFY_WORKER_PORT=0 $0 worker    # a second one on this machine',
]).action(async () => {
  const [{ runService }, { startWorker }] = await Promise.all([
    import('../service.js'),
    import('../../worker/worker.js'),
  ]);
  await runService(worker, { name: 'worker', start: startWorker });
});
