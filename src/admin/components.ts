import { z } from 'zod';
import { channelSchema } from '../store/channels/reads.js';
import { deliverySchema } from '../store/deliveries/history.js';
import { openIncidentSchema } from '../store/incidents/incidents.js';
import {
  channelDefinitions,
  messageSchemas,
  toJsonSchema,
  webhookBodySchema,
  type JsonSchema,
} from '../intake/json-schemas.js';
import { receiptSchema } from '../intake/receipt.js';
import { jobSchema } from '../store/jobs/jobs.js';
import { noticePageSchema } from '../store/notices/notices.js';
import { storedChannelSchema } from '../operations/channels.js';
import { cancelSummarySchema, replayedSchema, replaySummarySchema } from '../operations/deliveries.js';
import { overviewSchema } from '../operations/overview.js';
import { queueSchema } from '../operations/queues.js';
import { replayFilterSchema, replayOptionsSchema, tenantFieldsSchema } from '../operations/requests.js';
import { testOptionsSchema } from '../operations/test-send.js';
import { totalsSchema } from '../operations/totals.js';
import { tenantSchema } from '../store/tenants/tenants.js';
import { problemSchema } from './problem.js';

const BASE = '#/components/schemas/';

const shapes = {
  Receipts: z.object({ receipts: z.array(receiptSchema) }),
  Channel: channelSchema,
  StoredChannel: storedChannelSchema,
  TestOptions: testOptionsSchema,
  Delivery: deliverySchema,
  ReplayedDelivery: replayedSchema,
  ReplayFilter: replayFilterSchema,
  ReplayOptions: replayOptionsSchema,
  ReplaySummary: replaySummarySchema,
  CancelSummary: cancelSummarySchema,
  Incident: openIncidentSchema,
  Job: jobSchema,
  NoticePage: noticePageSchema,
  Tenant: tenantSchema,
  TenantFields: tenantFieldsSchema,
  Queue: queueSchema,
  Queues: z.object({ items: z.array(queueSchema) }),
  Overview: overviewSchema,
  Totals: totalsSchema,
  WebhookBody: webhookBodySchema,
  Problem: problemSchema,
};

export type SchemaName =
  | keyof typeof shapes
  | 'Messages'
  | 'ChannelFields'
  | 'ChannelChanges'
  | 'ChannelPage'
  | 'DeliveryPage'
  | 'IncidentPage'
  | 'JobPage'
  | 'TenantPage';

export const linkTo = (name: SchemaName): JsonSchema => ({ $ref: BASE + name });

function pageOf(name: SchemaName): JsonSchema {
  const items = z.array(z.unknown());
  const page = z.object({ items, next_cursor: z.string().nullable().describe('Pass it back as cursor.') });
  return toJsonSchema(page, new Map([[items, { items: linkTo(name) }]]));
}

/** Any of one type's fields. */
function changesTo({ oneOf = [] }: JsonSchema): JsonSchema {
  return { anyOf: oneOf.map((definition) => ({ ...definition, required: [] })) };
}

/** The named schemas of the OpenAPI document. */
export function componentSchemas(): Record<string, JsonSchema> {
  const fields = channelDefinitions({ needsId: false });
  return {
    ...messageSchemas(BASE),
    ChannelFields: fields,
    ChannelChanges: changesTo(fields),
    ChannelPage: pageOf('Channel'),
    DeliveryPage: pageOf('Delivery'),
    IncidentPage: pageOf('Incident'),
    JobPage: pageOf('Job'),
    TenantPage: pageOf('Tenant'),
    ...Object.fromEntries(Object.entries(shapes).map(([name, shape]) => [name, toJsonSchema(shape)])),
  };
}
