import type { z } from 'zod';
import type { WebhookEvent } from '../contract/event.js';
import type { Suspicion } from '../egress/shortage.js';
import type { Answer, Message, Way } from '../egress/transport.js';
import type { Scope } from '../base/names.js';
import type { DigestSummary } from './digest/summary.js';

/** What a response means. Each `message` is a sentence for people; credentials in it are masked later. */
export type Outcome =
  /** `pauseMs`: the provider asks for a rest before the destination's next message. */
  | { kind: 'delivered'; pauseMs?: number | undefined }
  /** `pausesProvider`: the pause holds for every channel of this type, not just this destination. */
  | {
      kind: 'retry';
      message: string;
      pauseMs?: number | undefined;
      pausesProvider?: boolean;
      suspicion?: Suspicion | undefined;
    }
  /** This message will never be taken, but the channel works. `isAboutMessage` outweighs an HTTP status. */
  | { kind: 'failed'; message: string; isAboutMessage?: boolean; suspicion?: Suspicion | undefined }
  /** Nothing will arrive until the channel's owner mends it. */
  | { kind: 'gone'; message: string }
  /** Send again with these fields of the settings replaced, and keep them. They are stored unsealed. */
  | { kind: 'moved'; message: string; changes: Readonly<Record<string, string>> };

export interface Pace {
  /** Channels that give the same text share one rate. It is stored only as a digest. */
  destination: string;
  /** The least time from the end of one request to the start of the next, or 0 for no limit. */
  intervalMs: number;
  /** Whose limits it keeps to, if not those of its own type. */
  provider?: string | undefined;
  /** Channels that give the same text share the provider's `limits`; left out, all do. It is stored only as a digest. */
  account?: string;
  /** Its requests carry credentials, and so may count toward `limits.failedLogins`. */
  logsIn?: boolean;
}

/** So many at once, and then one more each `refillMs`. */
interface Bucket {
  burst: number;
  refillMs: number;
}

/**
 * How many messages one tenant may have delivered. Unless it `isPerDestination`, it spares channels that have no
 * tenant, or log in.
 */
type Ration = Bucket & { isPerDestination?: true };

/** What a provider allows over all its destinations. */
export type Limits =
  /** `invalid`: it bans a sender for `most` invalid requests within this time, whatever their accounts. */
  | { perSecond: number; invalid?: { most: number; withinMs: number } }
  /**
   * `failedLogins`: past these, it refuses good credentials too. `isPerTenant`: tenants share no account.
   * `everyRun`: the part of a ration that every-run events may use, so that alerts find some left.
   */
  | { requests: Bucket; failedLogins?: Bucket; isPerTenant?: true; ration?: Ration; everyRun?: Bucket };

/** The same for mail, whose limits follow the settings. */
export interface RelayLimits {
  /** Each slot starts at most one mail in `periodMs`. */
  slots: number;
  periodMs: number;
  /** How many mails of one tenant, or else for one domain, may be under way. */
  partySlots: number;
  /** By how much a mail may outlast the timeout. */
  confirmationMs: number;
  ration: Ration;
}

export interface Description {
  /** Where requests go, for the destination policy to judge. A type that does not travel by HTTPS has none. */
  url?: string;
  /** Safe to show, and of no use if pasted back. */
  masked: string;
  isSigned: boolean;
  /** Texts besides the URL's own parts that must never be shown, should a response repeat them. */
  secrets: readonly string[];
}

/** Whose message it is. An event's and a job's ids are unique only within their tenant. */
export interface Origin {
  tenant?: Scope;
  channel: string;
  /** The sender, as people know it. */
  brand: { name: string; url: string };
  /** Users' text, not yet escaped. */
  channelName?: string | undefined;
  /** Makes the message a request to confirm the channel at this address. */
  confirmUrl?: string | undefined;
  /** The failure that a recovery follows, where it is known and the type `repliesToAlerts`. */
  alert?: WebhookEvent | undefined;
}

/** How to know a type's credentials, besides a whole URL, where they were put by mistake. */
export interface Credentials {
  /** Fields of a definition that hold one. */
  fields?: readonly string[];
  /** It must match nothing that could well be a channel's id. */
  form?: RegExp;
}

/** How a type that people read shows many events in one message. */
interface DigestFormat<Settings extends object, By extends Way = 'https'> {
  /** Whether the message would be within the provider's limits. That of any one job must be. */
  fits: (summary: DigestSummary) => boolean;
  render(
    settings: Settings,
    summary: DigestSummary,
    origin: Origin,
    covered: readonly WebhookEvent[],
  ): Message<By>;
}

/** A channel type. Pure: it builds messages and reads answers, and sends nothing. */
export type Provider<Settings extends object, By extends Way = 'https'> = Speech<Settings, By> &
  (By extends 'https' ? { way?: By } : { way: By });

/** What a type says, whichever way that travels. */
export interface Speech<Settings extends object, By extends Way> {
  /** A definition's fields besides `id` and `type`. Its output is what is stored, so it must accept that too. */
  schema: z.ZodType<Settings>;
  describe(settings: Settings): Description;
  credentials?: Credentials;
  pace(settings: Settings): Pace;
  /** Who reads the channel, where the pace's `destination` does not say just that. A new secret leaves it the same. */
  address?(settings: Settings): string;
  /** An alert stays open there until a recovery resolves it. */
  holdsAlerts?: true;
  limits?: Limits;
  /** Whether a response counts toward `limits.invalid` or `limits.failedLogins`. */
  isInvalid?(response: Answer<By>, settings: Settings): boolean;
  repliesToAlerts?: true;
  render(settings: Settings, event: WebhookEvent, now: number, origin: Origin): Message<By>;
  /** A type that people read has this, and `readerFields` in its schema. It needs a pace, which keeps a
   * delivery from going by itself while a digest covers it. */
  digest?: DigestFormat<Settings, By>;
  interpret(response: Answer<By>, now: number, settings: Settings): Outcome;
}
