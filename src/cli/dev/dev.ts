import { existsSync, readFileSync } from 'node:fs';
import { CONSOLE_PATH } from '../../admin/access.js';
import { startAdmin } from '../../admin/server.js';
import { createEgress } from '../../egress/egress.js';
import { openContext } from '../../operations/context.js';
import { notifierOn } from '../../operations/notifier.js';
import { messageOf } from '../../base/errors.js';
import { describeRedis } from '../../redis/connection.js';
import { loadSettings, type Environment } from '../../base/settings.js';
import { startWorker } from '../../worker/worker.js';
import { forgetCustomer, showCustomer } from './customer.js';
import { DEV_CHANNEL, showExample, storeChannels } from './example.js';
import { startLocalRedis } from './local-redis.js';
import { prepareNextSteps } from './next-steps.js';
import { createReadableLogger, report, say } from './output.js';
import { freePort, LOOPBACK, portOf } from './ports.js';
import { startReceiver } from './receiver.js';
import { DATA_FOLDER, readState, writeState, type State } from './state.js';
import { showStorm, withExampleChat } from './storm.js';

type Variables = Record<string, string | undefined>;
type OnStop = (stop: () => unknown) => void;

/** The given settings, with dev's own where there are none. */
async function completeSettings(given: Environment, state: State): Promise<Variables> {
  const variables: Variables = Object.fromEntries(Object.entries(given).filter(([, text]) => text?.trim()));
  variables.NOTIFY_ENCRYPTION_KEYS ??= state.key;
  variables.NOTIFY_ADMIN_TOKEN ??= state.adminToken;
  variables.NOTIFY_BACKOFF_BASE_MS ??= '1000';
  variables.NOTIFY_DIGESTS ??= 'true';
  const { host, adminPort, workerPort, allowedNetworks } = loadSettings(variables);
  variables.NOTIFY_ALLOWED_NETWORKS = [...new Set([...allowedNetworks, `${LOOPBACK}/32`])].join(',');
  variables.NOTIFY_ADMIN_PORT ??= String(await freePort(adminPort, host));
  variables.NOTIFY_WORKER_PORT ??= String(await freePort(workerPort, host));
  return variables;
}

async function startParts(given: Environment, onStop: OnStop): Promise<void> {
  const state = readState();
  const variables = await completeSettings(given, state);

  let redisNote = 'from your settings';
  if (variables.REDIS_URL === undefined && variables.REDIS_SENTINELS === undefined) {
    const redis = await startLocalRedis(state);
    onStop(() => redis.stop());
    variables.REDIS_URL = redis.url;
    redisNote = `${redis.wasRunning ? 'still running from the last start, ' : ''}data in ${DATA_FOLDER}`;
  }
  // The key is on disk before anything is sealed with it.
  writeState(state);
  const settings = loadSettings(variables);

  const receiver = await startReceiver(state.webhookSecret);
  onStop(() => {
    receiver.stop();
  });
  const notifier = notifierOn(openContext(settings));
  onStop(() => notifier.close());
  const exampleChannel = await storeChannels(notifier, receiver, state);
  writeState({ ...state, exampleChannel });
  await forgetCustomer(notifier);

  // Naming an authority in code replaces those that Node took from this variable.
  const extraFile = process.env.NODE_EXTRA_CA_CERTS;
  const extra = extraFile && existsSync(extraFile) ? readFileSync(extraFile, 'utf8') : '';
  const egress = withExampleChat(createEgress(settings, `${receiver.certificate}\n${extra}`), receiver);
  const worker = await startWorker(settings, createReadableLogger('worker'), { egress });
  onStop(() => worker.stop());
  const admin = await startAdmin(settings, createReadableLogger('admin'));
  onStop(() => admin.stop());

  say('cronengine-notify is running:');
  report('console', admin.url + CONSOLE_PATH);
  report('redis', `${describeRedis(settings)}, ${redisNote}`);
  report('worker', `${worker.url}/metrics`);
  report('admin', `${admin.url}/v1`);
  report('receiver', `${receiver.url}, stored as the channel "${DEV_CHANNEL}"`);

  const [token = ''] = settings.adminToken;
  const nextSteps = prepareNextSteps({
    environment: {
      ...variables,
      NOTIFY_ADMIN_PORT: String(portOf(admin.url)),
    },
    adminUrl: admin.url,
    token,
    isOwnToken: token === state.adminToken,
  });

  // Not awaited, so that Ctrl-C is obeyed while it runs.
  const stopped = new AbortController();
  const shown = showExample(notifier, exampleChannel, stopped.signal)
    .then(() => showStorm(notifier, stopped.signal))
    .then(() => showCustomer(notifier, receiver, state.webhookSecret, stopped.signal))
    .catch((error: unknown) => {
      if (!stopped.signal.aborted) say(`The example did not finish: ${messageOf(error)}`);
    })
    .then(() => {
      if (!stopped.signal.aborted) say(...nextSteps);
    });
  onStop(() => {
    stopped.abort();
    return shown;
  });
}

/** The whole service in one process, with a receiver to deliver to. It keeps its data under the working folder. */
export async function startDev(environment: Environment): Promise<{ stop(): Promise<void> }> {
  const stops: (() => unknown)[] = [];
  let stopping: Promise<void> | undefined;

  /** The latest first: the worker still has its receiver and Redis while it finishes. */
  async function stopParts(): Promise<void> {
    const stop = stops.pop();
    if (stop === undefined) return;
    try {
      await stop();
    } finally {
      await stopParts();
    }
  }

  async function stop(): Promise<void> {
    say('', 'Stopping…');
    await stopParts();
    say('Stopped.');
  }

  try {
    await startParts(environment, (stopPart) => stops.push(stopPart));
  } catch (error) {
    await stopParts();
    throw error;
  }
  return { stop: () => (stopping ??= stop()) };
}
