import { destination } from 'pino';
import { messageOf } from '../runtime/errors.js';
import { createLogger, type Logger } from '../runtime/logger.js';
import { loadSettings, type Settings } from '../runtime/settings.js';
import { readEnvironment } from './environment.js';
import { stopSignal } from './signals.js';

export async function runService(
  path: string | undefined,
  start: (settings: Settings, logger: Logger) => Promise<{ stop(): Promise<void> }>,
  needsAdminToken = false,
): Promise<void> {
  try {
    const settings = loadSettings(await readEnvironment(path), {}, { needsAdminToken });
    const logger = createLogger(settings.logLevel, destination({ dest: 1, sync: true }));
    const running = await start(settings, logger);
    logger.info({ signal: await stopSignal }, 'stopping');
    await running.stop();
    logger.info('stopped');
  } catch (error) {
    createLogger('fatal', destination({ dest: 2, sync: true })).fatal(messageOf(error));
    process.exitCode = 2;
  }
}
