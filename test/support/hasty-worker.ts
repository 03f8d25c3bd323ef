// The `worker` command with shorter waits, which its one argument gives as JSON.
import '../../src/cli/signals.js';
import { Command } from 'commander';
import { runService } from '../../src/cli/service.js';
import { startWorker } from '../../src/worker/worker.js';

const timings = JSON.parse(process.argv[2]);
await runService(new Command(), {
  name: 'worker',
  start: (settings, logger) => startWorker(settings, logger, { timings }),
});
process.exit();
