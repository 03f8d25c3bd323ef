import { z } from 'zod';
import { expecting } from '../../contract/fields.js';
import { describeIssues, formatPath } from '../../contract/issues.js';
import type { DestinationPolicy } from '../../egress/policy.js';
import { storedIdSchema } from '../../providers/credentials.js';
import { providers, type Sender } from '../../providers/registry.js';
import type { Reason } from '../../base/errors.js';
import { hasUnescapedPassword, UNESCAPED_PASSWORD } from '../../base/url-password.js';

const TYPES = `one of ${[...providers.keys()].join(', ')}`;

const headSchema = z.looseObject(
  {
    id: storedIdSchema,
    type: z
      .string(expecting(TYPES))
      .trim()
      .toLowerCase()
      .transform((name, context) => {
        const schema = providers.get(name);
        if (schema === undefined) context.addIssue(`must be ${TYPES}`);
        return schema === undefined ? z.NEVER : { name, schema };
      }),
  },
  expecting('a channel definition: an object with id, type and the fields of that type'),
);

const idOnlySchema = z.object({ id: storedIdSchema });

export interface Definition {
  id: string;
  type: string;
  sender: Sender;
}

/** `id` is null when the channel has none that can be used. */
export interface BadChannel {
  id: string | null;
  refusal: Reason;
}

type Path = readonly PropertyKey[];

function invalid(id: string | null, error: z.ZodError, path: Path): BadChannel {
  return { id, refusal: { code: 'invalid_channel', message: describeIssues(error, path) } };
}

/** Reads a whole definition and judges its URL. `path` is where it sits in its message. */
export function parseDefinition(
  input: unknown,
  policy: DestinationPolicy,
  path: Path = [],
): Definition | BadChannel {
  const head = headSchema.safeParse(input);
  if (!head.success) {
    return invalid(idOnlySchema.safeParse(input).data?.id ?? null, head.error, path);
  }
  const { id, type, ...fields } = head.data;
  const sender = type.schema.safeParse(fields);
  if (!sender.success) return invalid(id, sender.error, path);
  const { url } = sender.data.describe();
  const definition = { id, type: type.name, sender: sender.data };
  if (url === undefined) return definition;
  // Not in the provider's schema, which also opens the channels that are already stored.
  if (hasUnescapedPassword(url)) {
    const message = `${formatPath([...path, 'url'])}: ${UNESCAPED_PASSWORD}.`;
    return { id, refusal: { code: 'invalid_channel', message } };
  }
  const verdict = policy.checkUrl(url);
  return verdict.allowed ? definition : { id, refusal: verdict.reason };
}

export type ChannelReference = { id: string } | Definition | BadChannel;

/** Reads a channel as a message names it: by a stored one's id, or whole. */
export function parseReference(input: unknown, policy: DestinationPolicy, path: Path): ChannelReference {
  if (typeof input === 'object' && input !== null) return parseDefinition(input, policy, path);
  const id = storedIdSchema.safeParse(input);
  return id.success ? { id: id.data } : invalid(null, id.error, path);
}
