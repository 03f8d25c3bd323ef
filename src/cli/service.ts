import { destination } from 'pino';
import type { Command } from 'commander';
import { codeOf, messageOf, NotifyError } from '../base/errors.js';
import { createLogger, type Logger } from '../base/logger.js';
import { loadSettings, reviewProxy, unknownVariables, type Settings } from '../base/settings.js';
import { environmentOf } from './define.js';
import { describeFailure, exitCodeOf } from './output/failure.js';
import { escapeJson } from './output/text.js';
import { stopSignal } from './signals.js';

const [STDOUT, STDERR] = [1, 2];

interface Service {
  name: 'worker' | 'admin';
  start: (settings: Settings, logger: Logger) => Promise<{ stop(): Promise<void> }>;
}

/** Writes the lines of one turn of the event loop together, and what is left when the process exits. */
function loggerOn(descriptor: number, level: Settings['logLevel']): Logger {
  const stream = destination({ dest: descriptor, sync: true });
  let lines = '';
  function flush(): void {
    if (lines !== '') stream.write(escapeJson(lines));
    lines = '';
  }
  process.once('exit', flush);
  return createLogger(level, {
    write(line) {
      if (lines === '') setImmediate(flush);
      lines += line;
    },
  });
}

function logFailure(error: unknown): number {
  const { code, message } = describeFailure(error);
  loggerOn(STDERR, 'fatal').fatal({ code }, message);
  return exitCodeOf(error);
}

/** Libraries and Node print warnings and crashes as plain text, a Redis command's arguments included. */
function logStrayOutput(logger: Logger): void {
  for (const level of ['warn', 'error'] as const) {
    console[level] = (...parts: unknown[]) => {
      logger[level](parts.map(messageOf).join(' '));
    };
  }
  process.removeAllListeners('warning').on('warning', ({ message }) => {
    logger.warn(message);
  });
  process.on('uncaughtException', (error) => process.exit(logFailure(error)));
}

function explainListening(error: unknown, { name }: Service, settings: Settings): unknown {
  const { host, [`${name}Port` as const]: port } = settings;
  const variable = `NOTIFY_${name.toUpperCase()}_PORT`;
  switch (codeOf(error)) {
    case 'EADDRINUSE':
      return new NotifyError(
        'unavailable',
        `Port ${port} on ${host} is already in use. Set ${variable} to another port, or to 0 for a free one.`,
      );
    case 'EADDRNOTAVAIL':
    case 'ENOTFOUND':
      return new NotifyError(
        'invalid_settings',
        `NOTIFY_HOST is ${host}, which is not an address of this machine.`,
      );
    default:
      return error;
  }
}

/** Runs until a signal comes. All that it prints is JSON lines: logs on stdout, a reason to give up on stderr. */
export async function runService(command: Command, service: Service): Promise<void> {
  try {
    const environment = await environmentOf(command);
    const settings = loadSettings(environment, {}, { needsAdminToken: service.name === 'admin' });
    const logger = loggerOn(STDOUT, settings.logLevel);
    logStrayOutput(logger);
    const variables = unknownVariables(environment);
    if (variables.length > 0) logger.warn({ variables }, 'these are not settings, and may be misspelt');
    const ignored = service.name === 'worker' && reviewProxy(environment, settings);
    if (ignored) logger.warn(`${ignored.message} ${ignored.fix}`);

    const running = await service.start(settings, logger).catch((error: unknown) => {
      throw explainListening(error, service, settings);
    });
    logger.info({ signal: await stopSignal }, `${service.name} stopping`);
    await running.stop();
    logger.info(`${service.name} stopped`);
  } catch (error) {
    process.exitCode = logFailure(error);
  }
}
