import { z } from 'zod';
import { expecting, nullable } from '../../contract/fields.js';
import { check, describeIssues, formatPath, linesOf, type Path } from '../../contract/issues.js';
import type { DestinationPolicy } from '../../egress/policy.js';
import { storedIdSchema } from '../../providers/credentials.js';
import { providers, type Sender } from '../../providers/registry.js';
import { invisibleIn, withoutInvisible } from '../../base/characters.js';
import type { Reason } from '../../base/errors.js';
import { hasUnescapedPassword, UNESCAPED_PASSWORD } from '../../base/url-password.js';
import { readSettings } from './details.js';
import { nameField, salvageName } from './name.js';
import { problemOfType } from './wrong-type.js';

const TYPES = `one of ${[...providers.keys()].join(', ')}`;

export const fallbackField = nullable(storedIdSchema).describe(
  "The id of the tenant's stored channel that is alerted when this one cannot be.",
);

const headSchema = z.looseObject(
  {
    id: storedIdSchema,
    fallback: fallbackField,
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
const exactSchema = z.object({ id: z.unknown(), secret: z.unknown() }).partial();

export interface Definition {
  id: string;
  type: string;
  sender: Sender;
  name?: string | undefined;
  fallback?: string | undefined;
}

/** `id` is null when the channel has none that can be used. */
export interface BadChannel {
  id: string | null;
  refusal: Reason;
}

function invalid(id: string | null, error: z.ZodError, path: Path): BadChannel {
  return { id, refusal: { code: 'invalid_channel', message: describeIssues(error, path) } };
}

/** To the depth of a header's value. */
function cleaned(value: unknown, depth = 2): unknown {
  if (typeof value === 'string') return withoutInvisible(value);
  if (typeof value !== 'object' || value === null || depth === 0 || Object.keys(value).length === 0)
    return value;
  if (Array.isArray(value)) return value.map((item: unknown) => cleaned(item, depth - 1));
  return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, cleaned(member, depth - 1)]));
}

/**
 * Reads a whole definition and judges its URL. `path` is where it sits in its message. `kept` are stored fields, which
 * stay as they are unless the input has others. A name and details only describe, so in a message wrong ones are cut
 * or left out, and noted in `omissions`.
 */
export function parseDefinition(
  input: unknown,
  policy: DestinationPolicy,
  path: Path = [],
  omissions: string[] = [],
  kept: object = {},
): Definition | BadChannel {
  // Pasted values lose their invisible characters. An id or a secret would then no longer match its owner's copy.
  const exact = exactSchema.safeParse(input).data;
  const given = exact ? Object.assign({}, kept, cleaned(input), exact) : input;
  const head = check(headSchema, given);
  if (!head.success) {
    return invalid(idOnlySchema.safeParse(given).data?.id ?? null, head.error, path);
  }
  const { id, type, fallback, name: givenName, ...fields } = head.data;
  const refuse = (field: string, problem: string): BadChannel => ({
    id,
    refusal: { code: 'invalid_channel', message: `${formatPath([...path, field])}: ${problem}.` },
  });
  // Like the checks of the URL below, it is not in the provider's schema, which also opens what is already stored.
  const wrongType = problemOfType(type.name, fields.url);
  if (wrongType !== undefined) return refuse('url', wrongType);
  const { sender, dropped } =
    path.length === 0
      ? { sender: check(type.schema, fields), dropped: [] }
      : readSettings(type.schema, fields);
  if (!sender.success) return invalid(id, sender.error, path);
  omissions.push(...linesOf(dropped, path));
  // In a message it may well match the receiver's copy, and a refusal would cost an alert.
  const invisible = path.length === 0 && typeof exact?.secret === 'string' && invisibleIn(exact.secret);
  if (invisible) return refuse('secret', `has ${invisible}; remove it, here and at the receiver`);
  if (path.length === 0 && fallback === id) return refuse('fallback', 'must be another channel');
  const named = check(nameField, givenName);
  if (!named.success && path.length === 0) return invalid(id, named.error, ['name']);
  if (!named.success) omissions.push(...linesOf(named.error.issues, [...path, 'name']));
  const name = (named.success ? named.data : salvageName(givenName)) || undefined;
  const { url } = sender.data.describe();
  const definition = { id, type: type.name, sender: sender.data, name, fallback: fallback ?? undefined };
  if (url === undefined) return definition;
  if (hasUnescapedPassword(url)) return refuse('url', UNESCAPED_PASSWORD);
  const verdict = policy.checkUrl(url);
  return verdict.allowed ? definition : { id, refusal: verdict.reason };
}

export type ChannelReference = { id: string } | Definition | BadChannel;

export function parseId(input: unknown, path: Path): { id: string } | BadChannel {
  // The usual id, of which nothing else needs checking.
  if (Number.isSafeInteger(input)) return { id: String(input) };
  const id = check(storedIdSchema, input);
  return id.success ? { id: id.data } : invalid(null, id.error, path);
}

/** Reads a channel as a message names it: by a stored one's id, or whole. */
export function parseReference(input: unknown, policy: DestinationPolicy, path: Path): ChannelReference {
  return typeof input === 'object' && input !== null
    ? parseDefinition(input, policy, path)
    : parseId(input, path);
}
