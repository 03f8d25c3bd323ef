import { defineCommand, environmentOf } from '../define.js';
import { stopSignal } from '../signals.js';

export const dev = defineCommand('dev', 'run a local Redis, a worker, admin and an HTTPS receiver together', [
  '$0 dev',
  'REDIS_URL=redis://127.0.0.1:6380 $0 dev    # with a Redis of your own',
]).action(async () => {
  const { startDev } = await import('../dev/dev.js');
  const running = await startDev(await environmentOf(dev));
  await stopSignal;
  await running.stop();
});
