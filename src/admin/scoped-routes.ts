import { z } from 'zod';
import { channelIdSchema } from '../contract/ids.js';
import type { ScopedNotifier } from '../operations/notifier.js';
import {
  channelQuerySchema,
  deliveryQuerySchema,
  incidentQuerySchema,
  jobQuerySchema,
  noticeQuerySchema,
  parseRequest,
} from '../operations/requests.js';
import { testOptionsSchema } from '../operations/test-send.js';
import { NotifyError } from '../base/errors.js';
import type { Route } from './route.js';

const fieldsSchema = z.looseObject({});

function withId(id: string, body: unknown): unknown {
  const fields = fieldsSchema.safeParse(body).data;
  if (fields === undefined) return body;
  const wanted = parseRequest(channelIdSchema, id, 'id');
  if (channelIdSchema.safeParse(fields.id ?? wanted).data === wanted) return { ...fields, id };
  throw new NotifyError(
    'invalid_channel',
    'id: is not the id in the path; make them the same, or leave it out.',
  );
}

/** By operation id. Each is served for the whole fleet, and for one tenant. */
export const scopedRoutes: Readonly<Record<string, Route<ScopedNotifier>>> = {
  enqueue: {
    method: 'POST',
    path: '/messages',
    summary: 'Send an event, a run report, an action, or an array of them',
    body: { schema: 'Messages', invalid: 'invalid_message', advice: 'Send a message or an array of them.' },
    answer: 'Receipts',
    status: 202,
    async handle({ notifier, countRefusal, body }) {
      const receipts = await notifier.enqueue(body);
      for (const { status, reason } of receipts)
        if (status === 'rejected' && reason) countRefusal(reason.code);
      return { receipts };
    },
  },
  listChannels: {
    method: 'GET',
    path: '/channels',
    summary: 'List channels, newest first',
    query: channelQuerySchema,
    answer: 'ChannelPage',
    handle: ({ notifier, query }) => notifier.channels.list(query),
  },
  getChannel: {
    method: 'GET',
    path: '/channels/:id',
    summary: 'Show a channel, without its credentials',
    answer: 'Channel',
    problems: [404],
    handle: ({ notifier, id }) => notifier.channels.get(id),
  },
  putChannel: {
    method: 'PUT',
    path: '/channels/:id',
    summary: 'Store a whole definition, if its destination is allowed',
    body: {
      schema: 'ChannelFields',
      invalid: 'invalid_channel',
      advice: "Send the channel's type and fields.",
    },
    answer: 'StoredChannel',
    problems: [422],
    handle: ({ notifier, id, body }) => notifier.channels.put(withId(id, body)),
  },
  updateChannel: {
    method: 'PATCH',
    path: '/channels/:id',
    summary: 'Change the given fields and keep the rest; null removes one',
    body: { schema: 'ChannelChanges', invalid: 'invalid_channel', advice: 'Send the fields to change.' },
    answer: 'StoredChannel',
    problems: [404, 422],
    handle: ({ notifier, id, body }) => notifier.channels.update(id, body),
  },
  deleteChannel: {
    method: 'DELETE',
    path: '/channels/:id',
    summary: "Remove a channel's credentials and end its pending deliveries",
    problems: [404],
    handle: ({ notifier, id }) => notifier.channels.delete(id),
  },
  testChannel: {
    method: 'POST',
    path: '/channels/:id/test',
    summary: 'Send a sample event or a request to confirm, once, and give the finished delivery',
    body: { schema: 'TestOptions', invalid: 'invalid_request' },
    answer: 'Delivery',
    problems: [404, 429],
    handle: ({ notifier, id, body }) => notifier.channels.test(id, parseRequest(testOptionsSchema, body)),
  },
  enableChannel: {
    method: 'POST',
    path: '/channels/:id/enable',
    summary: 'Let a disabled channel receive again',
    answer: 'Channel',
    problems: [404],
    handle: ({ notifier, id }) => notifier.channels.enable(id),
  },
  disableChannel: {
    method: 'POST',
    path: '/channels/:id/disable',
    summary: "Make a channel's deliveries fail without a request",
    answer: 'Channel',
    problems: [404],
    handle: ({ notifier, id }) => notifier.channels.disable(id),
  },
  listDeliveries: {
    method: 'GET',
    path: '/deliveries',
    summary: 'List deliveries, newest first',
    query: deliveryQuerySchema,
    answer: 'DeliveryPage',
    handle: ({ notifier, query }) => notifier.deliveries.list(query),
  },
  getDelivery: {
    method: 'GET',
    path: '/deliveries/:id',
    summary: 'Show a delivery and its attempts',
    answer: 'Delivery',
    problems: [404],
    handle: ({ notifier, id }) => notifier.deliveries.get(id),
  },
  replayDelivery: {
    method: 'POST',
    path: '/deliveries/:id/replay',
    summary: 'Send a finished delivery again, with the same event id and fresh attempts',
    body: { schema: 'ReplayOptions', invalid: 'invalid_request' },
    answer: 'ReplayedDelivery',
    problems: [404, 409, 429],
    handle: ({ notifier, id, body }) =>
      notifier.deliveries.replay(id, parseRequest(fieldsSchema, body, 'body')),
  },
  cancelDelivery: {
    method: 'POST',
    path: '/deliveries/:id/cancel',
    summary: 'Fail a pending delivery as cancelled; it can be replayed',
    answer: 'Delivery',
    problems: [404, 409],
    handle: ({ notifier, id }) => notifier.deliveries.cancel(id),
  },
  sendDelivery: {
    method: 'POST',
    path: '/deliveries/:id/send',
    summary: "Skip the rest of a pending delivery's backoff; pace, order and Retry-After still hold",
    answer: 'Delivery',
    problems: [404, 409],
    handle: ({ notifier, id }) => notifier.deliveries.send(id),
  },
  replayDeliveries: {
    method: 'POST',
    path: '/deliveries/replay',
    summary: 'Replay the failed deliveries that match, oldest first',
    body: {
      schema: 'ReplayFilter',
      invalid: 'invalid_request',
      advice: 'Send a filter such as {"channel": 11}, or {} to replay every failed delivery.',
    },
    answer: 'ReplaySummary',
    handle: ({ notifier, body }) => notifier.deliveries.replayMany(parseRequest(fieldsSchema, body, 'body')),
  },
  cancelDeliveries: {
    method: 'POST',
    path: '/deliveries/cancel',
    summary: 'Cancel the pending deliveries that match',
    body: {
      schema: 'ReplayFilter',
      invalid: 'invalid_request',
      advice: 'Send a filter such as {"channel": 11}, or {} to cancel every pending delivery.',
    },
    answer: 'CancelSummary',
    handle: ({ notifier, body }) => notifier.deliveries.cancelMany(parseRequest(fieldsSchema, body, 'body')),
  },
  listJobs: {
    method: 'GET',
    path: '/jobs',
    summary: 'List the cron jobs that are known, by any part of their name',
    query: jobQuerySchema,
    answer: 'JobPage',
    handle: ({ notifier, query }) => notifier.jobs.list(query),
  },
  getJob: {
    method: 'GET',
    path: '/jobs/:job',
    summary: 'Show what a cron job last reported',
    answer: 'Job',
    problems: [404],
    handle: ({ notifier, id }) => notifier.jobs.get(id),
  },
  listIncidents: {
    method: 'GET',
    path: '/incidents',
    summary: 'List the cron jobs that are down, newest first',
    query: incidentQuerySchema,
    answer: 'IncidentPage',
    handle: ({ notifier, query }) => notifier.incidents.list(query),
  },
  getIncident: {
    method: 'GET',
    path: '/incidents/:job',
    summary: "Show a cron job's open incident, and who was told",
    answer: 'Incident',
    problems: [404],
    handle: ({ notifier, id }) => notifier.incidents.get(id),
  },
  closeIncident: {
    method: 'DELETE',
    path: '/incidents/:job',
    summary: "End a cron job's incident, cancel its unsent alerts and resolve its pagers",
    problems: [404],
    handle: ({ notifier, id }) => notifier.incidents.close(id),
  },
  getTotals: {
    method: 'GET',
    path: '/totals',
    summary: 'Count the jobs that are down and untold, the channels by status, and what is pending',
    answer: 'Totals',
    handle: ({ notifier }) => notifier.totals(),
  },
  listNotices: {
    method: 'GET',
    path: '/notices',
    summary: 'Read what a scheduler should tell its customers, oldest first',
    query: noticeQuerySchema,
    answer: 'NoticePage',
    handle: ({ notifier, query }) => notifier.notices.list(query),
  },
};
