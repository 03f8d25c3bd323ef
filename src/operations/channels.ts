import { z } from 'zod';
import type { Page } from '../base/page.js';
import { getSealed, isSame, refusalOfNewId, withChanges } from '../store/channels/change.js';
import { parseDefinition, type BadChannel, type Definition } from '../store/channels/definition.js';
import { openChannel } from '../store/channels/opener.js';
import { channelIdSchema } from '../contract/ids.js';
import { channelSchema, getChannel, listChannels, type Channel } from '../store/channels/reads.js';
import { deleteChannel, putChannels, switchChannel } from '../store/channels/writes.js';
import type { Delivery } from '../store/deliveries/history.js';
import { NotifyError, reasonSchema, type Reason } from '../base/errors.js';
import { nameIn, type Scope } from '../base/names.js';
import type { HeadroomCheck } from '../intake/headroom.js';
import type { Context } from './context.js';
import { channelQuerySchema, parseRequest, type ChannelQuery } from './requests.js';
import { sendTest, type TestOptions } from './test-send.js';

// Someone is waiting at a settings page.
const DNS_WAIT_MS = 3000;
// A try is lost only to another write that succeeded.
const MOST_UPDATE_TRIES = 25;

export const storedChannelSchema = channelSchema.extend({
  warning: reasonSchema
    .nullable()
    .describe('Set when the name did not resolve, so its addresses are unchecked.'),
});

export type StoredChannel = z.infer<typeof storedChannelSchema>;
type ChannelId = string | number;

/** An id that is not stored throws `not_found`. */
export interface ChannelOperations {
  /** Newest first. `name` matches any part, in any letter case. */
  list(query?: ChannelQuery): Promise<Page<Channel>>;
  get(id: ChannelId): Promise<Channel>;
  /** Stores a whole definition, `id` included. Throws `invalid_channel` or `blocked_destination`, DNS included. */
  put(definition: unknown): Promise<StoredChannel>;
  /** Changes the given fields and keeps the rest; `null` removes one. It checks and throws as `put` does. */
  update(id: ChannelId, fields: unknown): Promise<StoredChannel>;
  /** Removes the channel's credentials, and ends its pending deliveries. */
  delete(id: ChannelId): Promise<void>;
  enable(id: ChannelId): Promise<Channel>;
  disable(id: ChannelId): Promise<Channel>;
  /**
   * Sends a sample event, or with `confirm_url` a request to confirm, through a worker, once, and gives the finished
   * delivery. Throws `rate_limited` for too many.
   */
  test(id: ChannelId, options?: TestOptions): Promise<Delivery>;
}

function unlessRefused(parsed: Definition | BadChannel): Definition {
  if ('refusal' in parsed) throw new NotifyError(parsed.refusal.code, parsed.refusal.message);
  return parsed;
}

export function createChannelOperations(
  context: Context,
  tenant: Scope,
  checkHeadroom: HeadroomCheck,
): ChannelOperations {
  const { store, keyring, policy, vet, use, replicated } = context;

  function notFound(id: string): never {
    throw new NotifyError('not_found', `There is no channel ${id}.`);
  }

  const read = async (id: string): Promise<Channel> =>
    (await getChannel(store, { id: nameIn(tenant, id) })) ?? notFound(id);

  async function withId<Result>(given: ChannelId, work: (id: string) => Promise<Result>): Promise<Result> {
    const id = parseRequest(channelIdSchema, given, 'id');
    return use(() => work(id));
  }

  /** Throws for a blocked address, and gives a warning for a name that did not resolve. */
  async function vetDestination({ sender }: Definition): Promise<Reason | null> {
    const { url } = sender.describe();
    if (url === undefined) return null;
    const vetted = await vet(new URL(url), DNS_WAIT_MS);
    const warning = 'reason' in vetted ? vetted.reason : null;
    if (warning?.code === 'blocked_destination') throw new NotifyError(warning.code, warning.message);
    return warning;
  }

  async function refuseUnknown(fallback: string | undefined): Promise<void> {
    if (fallback === undefined || (await getSealed(store, { id: nameIn(tenant, fallback) }))) return;
    throw new NotifyError('invalid_channel', `fallback: channel ${fallback} is not stored; store it first.`);
  }

  async function update(id: string, changes: unknown): Promise<StoredChannel> {
    // So that a second try does not wait for DNS again, and lose again.
    const warnings = new Map<unknown, Reason | null>();
    for (let tries = 0; tries < MOST_UPDATE_TRIES; tries++) {
      const stored = (await getSealed(store, { id: nameIn(tenant, id) })) ?? notFound(id);
      const channel = openChannel(keyring, stored);
      const definition = unlessRefused(withChanges(id, channel, changes, policy));
      if (definition.fallback !== channel.fallback) await refuseUnknown(definition.fallback);
      const { url } = definition.sender.describe();
      if (!warnings.has(url)) warnings.set(url, await vetDestination(definition));
      const changed = { ...definition, tenant, madeFrom: { ...stored, isSame: isSame(channel, definition) } };
      if ((await replicated(() => putChannels(store, keyring, [changed]))).size === 0)
        return { ...(await read(id)), warning: warnings.get(url) ?? null };
    }
    throw new NotifyError(
      'unavailable',
      'The channel keeps changing, or its tenant is being erased. Try again.',
    );
  }

  const switchTo = (isEnabled: boolean) => (given: ChannelId) =>
    withId(given, (id) =>
      replicated(() => switchChannel(store, { id: nameIn(tenant, id), isEnabled })).then(() => read(id)),
    );

  return {
    async list(query = {}) {
      const parsed = parseRequest(channelQuerySchema, query);
      return use(() => listChannels(store, { ...parsed, tenant }));
    },

    get: (given) => withId(given, read),

    async put(input) {
      const definition = unlessRefused(parseDefinition(input, policy));
      return use(async () => {
        const refusal = await refusalOfNewId(store, tenant, definition.id);
        if (refusal) throw new NotifyError(refusal.code, refusal.message);
        await refuseUnknown(definition.fallback);
        const warning = await vetDestination(definition);
        const id = nameIn(tenant, definition.id);
        // A stored channel can be mended however full Redis is.
        const makeRoom = (await getSealed(store, { id })) ? undefined : checkHeadroom;
        const obstacles = await replicated(() =>
          putChannels(store, keyring, [{ ...definition, tenant }], makeRoom),
        );
        const obstacle = obstacles.get(id);
        if (typeof obstacle === 'object') throw new NotifyError(obstacle.code, obstacle.message);
        if (obstacle)
          throw new NotifyError(
            'unavailable',
            'The tenant is being erased, so nothing can be stored for it.',
          );
        return { ...(await read(definition.id)), warning };
      });
    },

    update: (given, changes) => withId(given, (id) => update(id, changes)),

    delete: (given) =>
      withId(given, async (id) => {
        if (!(await replicated(() => deleteChannel(store, { id: nameIn(tenant, id) })))) notFound(id);
      }),

    enable: switchTo(true),
    disable: switchTo(false),
    test: (given, options) => withId(given, async (id) => sendTest(context, tenant, await read(id), options)),
  };
}
