import type { Lookups } from '../../operations/lookups.js';
import type { Notifier, ScopedNotifier } from '../../operations/notifier.js';
import { codeOf } from '../../base/errors.js';
import type { Scope } from '../../base/names.js';
import type { Channel } from '../../store/channels/reads.js';
import type { Content } from './html.js';
import type { Query } from './paths.js';

/** What a page or an action has to work with. */
export interface Visit {
  notifier: Notifier;
  lookups: Lookups;
  query: Query;
}

export type Section = 'Overview' | 'Jobs' | 'Incidents' | 'Deliveries' | 'Channels' | 'Tenants' | 'Notices';
export type Tone = 'good' | 'warning' | 'bad' | 'neutral';

export interface Page {
  title: string;
  section?: Section;
  status?: number;
  body: Content;
}

/** A page, or the path of one to go to. */
export type Answer = Page | string;

export function within(notifier: Notifier, tenant: Scope): ScopedNotifier {
  return tenant === undefined ? notifier : notifier.tenant(tenant);
}

export async function unlessMissing<Result>(read: Promise<Result>): Promise<Result | undefined> {
  try {
    return await read;
  } catch (error) {
    if (codeOf(error) === 'not_found') return undefined;
    throw error;
  }
}

/** A message may have given no usable id. */
export async function storedChannel(
  { notifier }: Visit,
  tenant: Scope,
  id: string | null,
): Promise<Channel | undefined> {
  return id ? unlessMissing(within(notifier, tenant).channels.get(id)) : undefined;
}
