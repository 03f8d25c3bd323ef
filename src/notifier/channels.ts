import { z } from 'zod';
import { parseDefinition } from '../channels/definition.js';
import { channelIdSchema } from '../contract/ids.js';
import { channelSchema, getChannel, listChannels, type Channel } from '../channels/reads.js';
import { deleteChannel, putChannels, switchChannel } from '../channels/writes.js';
import type { Delivery } from '../deliveries/history.js';
import { NotifyError, reasonSchema } from '../runtime/errors.js';
import { nameIn, type Scope } from '../runtime/names.js';
import type { Context } from './context.js';
import { channelQuerySchema, parseRequest, type ChannelQuery, type Page } from './requests.js';
import { sendTest } from './test-send.js';

// Someone is waiting at a settings page.
const DNS_WAIT_MS = 3000;

export const storedChannelSchema = channelSchema.extend({
  warning: reasonSchema
    .nullable()
    .describe('Set when the name did not resolve, so its addresses are unchecked.'),
});

export type StoredChannel = z.infer<typeof storedChannelSchema>;
type ChannelId = string | number;

/** An id that is not stored throws `not_found`. */
export interface ChannelOperations {
  list(query?: ChannelQuery): Promise<Page<Channel>>;
  get(id: ChannelId): Promise<Channel>;
  /** Stores a whole definition, `id` included. Throws `invalid_channel` or `blocked_destination`, DNS included. */
  put(definition: unknown): Promise<StoredChannel>;
  /** Removes the channel's credentials, and ends its pending deliveries. */
  delete(id: ChannelId): Promise<void>;
  enable(id: ChannelId): Promise<Channel>;
  disable(id: ChannelId): Promise<Channel>;
  /** Sends a sample event through a worker, once, and gives the finished delivery. Throws `rate_limited` for too many. */
  test(id: ChannelId): Promise<Delivery>;
}

export function createChannelOperations(context: Context, tenant: Scope): ChannelOperations {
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
      const definition = parseDefinition(input, policy);
      if ('refusal' in definition) throw new NotifyError(definition.refusal.code, definition.refusal.message);
      return use(async () => {
        const { url } = definition.sender.describe();
        const vetted = url === undefined ? undefined : await vet(new URL(url), DNS_WAIT_MS);
        const warning = vetted && 'reason' in vetted ? vetted.reason : null;
        if (warning?.code === 'blocked_destination') throw new NotifyError(warning.code, warning.message);
        if (!(await replicated(() => putChannels(store, keyring, [{ ...definition, tenant }]))))
          throw new NotifyError(
            'unavailable',
            'The tenant is being erased, so nothing can be stored for it.',
          );
        return { ...(await read(definition.id)), warning };
      });
    },

    delete: (given) =>
      withId(given, async (id) => {
        if (!(await replicated(() => deleteChannel(store, nameIn(tenant, id))))) notFound(id);
      }),

    enable: switchTo(true),
    disable: switchTo(false),
    test: (given) => withId(given, (id) => read(id).then(() => sendTest(context, tenant, id))),
  };
}
