import { sampleEvent } from '../../../test/support/events.js';
import { LARGE_TENANT, reportOf, type Fleet } from './fleet.js';

/** One operation, as each way in that offers it is asked for it. */
export interface Call {
  library?: () => Promise<unknown>;
  /** The method and the path. */
  http?: string;
  command?: string;
  /** For HTTP, and for the command's standard input. */
  body?: object;
  /** For the stream and the inbox. */
  message?: object;
}

/** By name. An operation that uses something up makes it anew for each call, which is not timed. */
export type Calls = Record<string, Call | (() => Promise<Call>)>;

type Query = Record<string, string | number | boolean>;

let lastId = 10_000_000;

function readsOf({ notifier, busy, midway }: Fleet): Calls {
  function list(
    kind: 'channels' | 'deliveries' | 'incidents' | 'jobs' | 'notices' | 'tenants',
    query: Query = {},
    tenant?: string,
  ): Call {
    const scoped = { ...notifier, ...(tenant === undefined ? {} : notifier.tenant(tenant)) };
    const pairs = Object.entries(query).map(([name, value]) => `${name}=${String(value)}`);
    const options = pairs.map((pair) => `--${pair.replace('=true', '')}`);
    return {
      library: () => scoped[kind].list(query),
      http: `GET /v1${tenant ? `/tenants/${tenant}` : ''}/${kind}?${pairs.join('&')}`,
      command: [kind, 'list', ...options, ...(tenant ? [`--tenant=${tenant}`] : [])].join(' '),
    };
  }
  const large = notifier.tenant(LARGE_TENANT);
  const show = (kind: 'channels' | 'incidents' | 'jobs', id: number): Call => ({
    library: () => large[kind].get(id),
    http: `GET /v1/tenants/${LARGE_TENANT}/${kind}/${id}`,
    command: `${kind} show ${id} --tenant=${LARGE_TENANT}`,
  });
  const { channel, job, event } = busy;
  const ofLarge = (query: Query): Call => list('deliveries', query, LARGE_TENANT);
  return {
    'channels, newest': list('channels'),
    'channels, failing': list('channels', { status: 'failing' }),
    'channels, by a name that none has': list('channels', { name: 'nowhere' }),
    'a channel': show('channels', channel),
    'deliveries, newest 500': list('deliveries', { limit: 500 }),
    'deliveries, by state and time': list('deliveries', { state: 'pending', until: midway }),
    "deliveries, the large tenant's since a time": ofLarge({ since: midway }),
    "deliveries, the large tenant's failed, which are none": ofLarge({ state: 'failed' }),
    "deliveries, by the large tenant's channel": ofLarge({ channel }),
    'deliveries, by channel and a state that none has': ofLarge({ channel, state: 'pending' }),
    'deliveries, by job': ofLarge({ job, limit: 1 }),
    'deliveries, by event': ofLarge({ event }),
    'deliveries, by every filter': ofLarge({ channel, job, event, state: 'delivered', until: midway }),
    'incidents, newest': list('incidents'),
    'incidents, untold': list('incidents', { untold: true }),
    'an incident': show('incidents', 0),
    'jobs, any': list('jobs'),
    'jobs, by a name that none has': list('jobs', { name: 'nowhere' }),
    'a job': show('jobs', 0),
    notices: list('notices', { limit: 20 }),
    'tenants, newest': list('tenants'),
    'tenants, by backlog': list('tenants', { sort: 'backlog', limit: 1 }),
    'tenants, by bytes': list('tenants', { sort: 'bytes' }),
    'the large tenant': {
      library: () => notifier.tenants.get(LARGE_TENANT),
      http: `GET /v1/tenants/${LARGE_TENANT}`,
      command: `tenants show ${LARGE_TENANT}`,
    },
    "the large tenant's totals": {
      library: () => large.totals(),
      http: `GET /v1/tenants/${LARGE_TENANT}/totals`,
      command: `totals --tenant=${LARGE_TENANT}`,
    },
    overview: { library: () => notifier.overview(), http: 'GET /v1/overview', command: 'overview' },
    queues: { library: () => notifier.queues.list(), http: 'GET /v1/queues', command: 'queues list' },
    metrics: { http: 'GET /metrics' },
    doctor: { command: 'doctor' },
    'keys rotate, with nothing to seal again': { command: 'keys rotate' },
  };
}

function changesOf(fleet: Fleet): Calls {
  const { notifier } = fleet;
  const { channels, deliveries, incidents, tenants, queues } = notifier;

  /** An action on one thing, for which every way in has the same word. */
  const act =
    (
      kind: string,
      action: string,
      prepare: () => Promise<string> | string,
      call: (id: string) => Promise<unknown>,
      more?: (id: string) => Call,
    ) =>
    async (): Promise<Call> => {
      const id = await prepare();
      const [http, command] = [`POST /v1/${kind}/${id}/${action}`, `${kind} ${action} ${id}`];
      return { library: () => call(id), http, command, ...more?.(id) };
    };

  const aChannel = async (): Promise<string> => (await channels.put(fleet.newChannel())).id;
  const aTenant = async (): Promise<string> => {
    const tenant = `new-${++lastId}`;
    await notifier.tenant(tenant).enqueue(reportOf(1, fleet.newChannel(), false));
    return tenant;
  };
  const aJobDown = async (): Promise<string> => {
    await notifier.enqueue(reportOf(++lastId, fleet.newChannel(), true));
    return String(lastId);
  };
  const aMessage = (isDown = false): object => ({
    event: sampleEvent({ id: `evt_${++lastId}` }),
    channels: [fleet.newChannel(isDown)],
  });
  async function aWaitingDelivery(): Promise<string> {
    const id = (await notifier.enqueue(aMessage(true)))[0]?.delivery_id ?? '';
    while ((await deliveries.get(id)).waiting?.reason !== 'backoff');
    return id;
  }
  const aFailedDelivery = async (): Promise<string> => (await deliveries.cancel(await aWaitingDelivery())).id;

  const sending = (make: () => object) => (): Promise<Call> => {
    const message = make();
    const library = (): Promise<unknown> => notifier.enqueue(message);
    return Promise.resolve({
      library,
      http: 'POST /v1/messages',
      command: 'enqueue',
      body: message,
      message,
    });
  };
  const change = { name: 'Renamed' };
  return {
    'send an event': sending(aMessage),
    'report a failure': sending(() => reportOf(++lastId, fleet.newChannel(), true)),
    'mute a job': sending(() => ({ action: 'mute', job: { id: 5 }, until: new Date(Date.now() + 60_000) })),
    'put a channel': () => {
      const channel = fleet.newChannel();
      return Promise.resolve({
        library: () => channels.put(channel),
        http: `PUT /v1/channels/${channel.id}`,
        command: 'channels put',
        body: channel,
        message: { action: 'put_channel', channel },
      });
    },
    'update a channel': act(
      'channels',
      'update',
      aChannel,
      (id) => channels.update(id, change),
      (id) => ({ http: `PATCH /v1/channels/${id}`, body: change }),
    ),
    'disable a channel': act('channels', 'disable', aChannel, (id) => channels.disable(id)),
    'enable a channel': act(
      'channels',
      'enable',
      async () => (await channels.disable(await aChannel())).id,
      (id) => channels.enable(id),
    ),
    'test a channel': act('channels', 'test', aChannel, (id) => channels.test(id)),
    'delete a channel': act(
      'channels',
      'delete',
      aChannel,
      (id) => channels.delete(id),
      (id) => ({ http: `DELETE /v1/channels/${id}`, message: { action: 'delete_channel', channel: id } }),
    ),
    'a delivery': act(
      'deliveries',
      'show',
      aFailedDelivery,
      (id) => deliveries.get(id),
      (id) => ({ http: `GET /v1/deliveries/${id}` }),
    ),
    'send a delivery now': act('deliveries', 'send', aWaitingDelivery, (id) => deliveries.send(id)),
    'cancel a delivery': act('deliveries', 'cancel', aWaitingDelivery, (id) => deliveries.cancel(id)),
    'replay a delivery': act('deliveries', 'replay', aFailedDelivery, (id) => deliveries.replay(id)),
    'close an incident': act(
      'incidents',
      'close',
      aJobDown,
      (id) => incidents.close(id),
      (id) => ({ http: `DELETE /v1/incidents/${id}`, message: { action: 'close', job: { id } } }),
    ),
    'suspend a tenant': act('tenants', 'suspend', aTenant, (id) => tenants.suspend(id)),
    'resume a tenant': act(
      'tenants',
      'resume',
      async () => (await tenants.suspend(await aTenant())).id,
      (id) => tenants.resume(id),
    ),
    'erase a tenant': act(
      'tenants',
      'erase',
      aTenant,
      (id) => tenants.erase(id),
      (id) => ({ http: `DELETE /v1/tenants/${id}` }),
    ),
    'pause a queue': act(
      'queues',
      'pause',
      () => 'deliveries',
      (name) => queues.pause(name),
    ),
    'resume a queue': act(
      'queues',
      'resume',
      () => 'deliveries',
      (name) => queues.resume(name),
    ),
  };
}

export const callsOf = (fleet: Fleet): Calls => ({ ...readsOf(fleet), ...changesOf(fleet) });
