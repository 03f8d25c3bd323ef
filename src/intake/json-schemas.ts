import { z } from 'zod';
import { channelIdSchema } from '../contract/ids.js';
import { eventSchema, fallbackSchema, incidentSchema } from '../contract/event.js';
import { providers } from '../providers/registry.js';
import { fallbackField } from '../store/channels/definition.js';
import { nameField } from '../store/channels/name.js';
import { actionSchema } from './actions.js';
import { MOST_CHANNELS_PER_MESSAGE, MOST_MESSAGES_PER_CALL } from './limits.js';
import {
  channelList,
  channelSlot,
  ruleList,
  eventMessageSchema,
  eventType,
  ruleSchema,
  runReportSchema,
  wantedTypes,
} from './schemas.js';

export type JsonSchema = z.core.JSONSchema.BaseSchema;

const DIALECT = 'https://json-schema.org/draft/2020-12/schema';

/** What a zod schema takes in, as part of a larger document. `fills` describes the parts that are read apart. */
export function toJsonSchema(schema: z.ZodType, fills = new Map<unknown, JsonSchema>()): JsonSchema {
  const json = z.toJSONSchema(schema, {
    io: 'input',
    override: ({ zodSchema, jsonSchema }) => void Object.assign(jsonSchema, fills.get(zodSchema)),
  });
  delete json.$schema;
  return { ...json };
}

/** One schema for each channel type. A request that names the channel elsewhere may leave out `id`. */
export function channelDefinitions({ needsId }: { needsId: boolean }): JsonSchema {
  return {
    oneOf: [...providers].map(([type, schema]) => {
      const { properties, required = [], ...rest } = toJsonSchema(schema);
      return {
        title: type,
        ...rest,
        properties: {
          id: toJsonSchema(channelIdSchema),
          type: { type: 'string', const: type },
          name: toJsonSchema(nameField),
          ...properties,
          fallback: toJsonSchema(fallbackField),
        },
        required: [...(needsId ? ['id'] : []), 'type', ...required],
      };
    }),
  };
}

/** The schemas of messages by name. `base` is where the document keeps them, such as `#/$defs/`. */
export function messageSchemas(base: string): Record<string, JsonSchema> {
  const link = (name: string): JsonSchema => ({ $ref: base + name });
  const fills = new Map<unknown, JsonSchema>([
    [channelSlot, link('ChannelReference')],
    [ruleSchema, { required: ['channel'] }],
    [channelList, { maxItems: MOST_CHANNELS_PER_MESSAGE }],
    [wantedTypes, { items: toJsonSchema(eventType) }],
    [ruleList, { items: link('Rule'), maxItems: MOST_CHANNELS_PER_MESSAGE }],
  ]);
  return {
    Messages: {
      oneOf: [link('Message'), { type: 'array', items: link('Message'), maxItems: MOST_MESSAGES_PER_CALL }],
    },
    Message: { oneOf: [link('EventMessage'), link('RunReport'), link('Action')] },
    EventMessage: toJsonSchema(eventMessageSchema, fills),
    RunReport: toJsonSchema(runReportSchema, fills),
    Action: toJsonSchema(actionSchema, fills),
    Rule: toJsonSchema(ruleSchema, fills),
    ChannelReference: {
      description: "A stored channel's id, or a whole definition.",
      oneOf: [toJsonSchema(channelIdSchema), link('ChannelDefinition')],
    },
    ChannelDefinition: channelDefinitions({ needsId: true }),
  };
}

export const webhookBodySchema = eventSchema.extend({
  incident: incidentSchema
    .optional()
    .describe('On job.failed and job.recovered, when made from run reports.'),
  fallback: fallbackSchema
    .optional()
    .describe('On an alert that is sent because this channel could not be told.'),
});

/** The contents of docs/schemas, by file name. */
export function schemaFiles(): Record<string, JsonSchema> {
  return {
    'message.schema.json': {
      $schema: DIALECT,
      title: 'Messages to cronengine-notify',
      description:
        'An event, a run report, an action, or an array of them. This is the shape to send. The service also checks values, such as times and URLs, and reads what it can of any other shape.',
      $ref: '#/$defs/Messages',
      $defs: messageSchemas('#/$defs/'),
    },
    'webhook.schema.json': {
      $schema: DIALECT,
      title: 'The body of a CronEngine webhook, version 1',
      ...toJsonSchema(webhookBodySchema),
    },
  };
}
