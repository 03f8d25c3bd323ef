import { z } from 'zod';
import { RateLimitError } from '../base/errors.js';
import { nameIn, type Scope } from '../base/names.js';
import { defineScript } from '../redis/script.js';
import { getSealed } from '../store/channels/change.js';
import { tryToOpen } from '../store/channels/opener.js';
import type { Context } from './context.js';

const MINUTE = 60_000;
const LIMITS = [
  { kind: 'channel-tests', most: 10, withinMs: MINUTE, words: 'a minute for a channel' },
  { kind: 'tenant-tests', most: 30, withinMs: MINUTE, words: 'a minute for a tenant' },
  // Unlike a chat, a mailbox can be anyone's.
  { kind: 'mailbox-tests', most: 5, withinMs: 15 * MINUTE, words: 'in 15 minutes for a mailbox' },
] as const;

const countScript = defineScript<
  { limits: { kind: string; name: string; most: number; withinMs: number }[] },
  number[]
>('operations/count-test', z.array(z.number()));

/** Most hosts ignore a +tag, and Gmail dots too, so these make no other mailbox. */
async function mailboxOf({ store, keyring }: Context, id: string): Promise<string | undefined> {
  const stored = await getSealed(store, { id });
  const sender = stored && tryToOpen(keyring, stored)?.sender;
  if (sender?.way !== 'mail') return undefined;
  return keyring.paceKey(sender.address().replace(/\+[^@]*|\.(?=.*@)/g, ''));
}

/** A test send skips the slots and the backoff, so it needs limits of its own. Throws `rate_limited` past them. */
export async function countTest(context: Context, tenant: Scope, channelId: string): Promise<void> {
  const channel = nameIn(tenant, channelId);
  const mailbox = await mailboxOf(context, channel);
  // A mailbox is counted for each tenant, or one could keep another from confirming it.
  const names = {
    'channel-tests': channel,
    'tenant-tests': tenant,
    'mailbox-tests': mailbox && nameIn(tenant, mailbox),
  };
  const limits = LIMITS.flatMap((limit) => {
    const name = names[limit.kind];
    return name === undefined ? [] : { ...limit, name };
  });
  const waits = await countScript(context.store, { limits });
  const waitMs = Math.max(...waits);
  const reached = limits[waits.indexOf(waitMs)];
  if (waitMs > 0 && reached)
    throw new RateLimitError(
      `There were too many test sends: the limit is ${reached.most} ${reached.words}.`,
      waitMs,
    );
}
