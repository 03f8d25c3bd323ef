import { openContext } from '../operations/context.js';
import { within } from '../base/deadline.js';
import { NotifyError } from '../base/errors.js';
import type { Logger } from '../base/logger.js';
import { urlOf } from '../operations/probes.js';
import type { Settings } from '../base/settings.js';
import { startTracing } from '../base/tracing/start.js';
import { createApp } from './app.js';

const SHUTDOWN_MARGIN_MS = 5000;
const LAST_ANSWERS_MS = 500;

interface RunningAdmin {
  url: string;
  /** Takes no more requests and lets those under way finish. It returns in time even with Redis away. */
  stop(): Promise<void>;
}

/** Serves the HTTP API, the console, Bull Board and the probes. Returns once it listens, which does not wait for Redis. */
export async function startAdmin(settings: Settings, logger: Logger): Promise<RunningAdmin> {
  if (settings.adminToken.length === 0) {
    throw new NotifyError(
      'invalid_settings',
      'NOTIFY_ADMIN_TOKEN is required by admin; make one with `openssl rand -hex 24`.',
    );
  }
  const context = openContext(settings, await startTracing(logger));
  let stopping: Promise<void> | undefined;
  const app = createApp(context, logger, () => stopping !== undefined);
  await app.listen({ host: settings.host, port: settings.adminPort }).catch(async (error: unknown) => {
    await context.close();
    throw error;
  });

  async function stop(): Promise<void> {
    const closed = app.close();
    await within(settings.timeoutMs + SHUTDOWN_MARGIN_MS, context.close(), () => {
      logger.warn('some requests did not finish in time; repeating them is safe');
      context.store.redis.disconnect();
    });
    // A client that keeps its connection open would hold the server for a minute.
    await within(LAST_ANSWERS_MS, closed, () => {
      app.server.closeAllConnections();
    });
    await context.tracing?.stop();
  }

  const url = urlOf(app.server.address());
  logger.info({ url }, 'admin started');
  return { url, stop: () => (stopping ??= stop()) };
}
