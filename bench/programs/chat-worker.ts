// A worker that sends every request to one port, where a chat provider's stand-in listens.
import { createEgress, type Egress } from '../../src/egress/egress.js';
import { createLogger } from '../../src/base/logger.js';
import { loadSettings } from '../../src/base/settings.js';
import { startWorker } from '../../src/worker/worker.js';

const [port = '', authority] = process.argv.slice(2);
const settings = loadSettings();
const real = createEgress(settings, authority);
const egress: Egress = {
  ...real,
  send: (request, triedBefore) =>
    real.send({ ...request, url: Object.assign(new URL(request.url), { port }) }, triedBefore),
};

process.once('disconnect', () => process.exit());
await startWorker(settings, createLogger(settings.logLevel), { egress });
process.send?.('started');
