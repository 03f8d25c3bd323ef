import type { z } from 'zod';
import type { WebhookEvent } from '../contract/event.js';
import type { Answer, Message, Way } from '../egress/transport.js';
import { chooseDigest } from './digest/choose.js';
import { discord } from './discord/discord.js';
import { email } from './email/email.js';
import { footOf } from './foot.js';
import { secretsOfLink } from './mask.js';
import { mattermost } from './mattermost/mattermost.js';
import { ntfy, PUBLIC_SERVER, publicLimits } from './ntfy/ntfy.js';
import { pagerduty } from './pagerduty/pagerduty.js';
import type { Credentials, Description, Limits, Origin, Outcome, Pace, Speech } from './provider.js';
import type { Reader } from './reader.js';
import { slack } from './slack/slack.js';
import { teams } from './teams/teams.js';
import { telegram } from './telegram/telegram.js';
import { webhook } from './webhook/webhook.js';

/** A provider joined to one channel's settings, so that no other code needs to know their shape. */
export interface Sender {
  readonly way: Way;
  readonly repliesToAlerts: boolean;
  readonly holdsAlerts: boolean;
  readonly settings: object;
  describe(): Description;
  pace(): Pace;
  address(): string;
  render(event: WebhookEvent, now: number, origin: Origin): Message;
  /** False for a type that has no digests. Otherwise the channel's own choice, or else `byDefault`. */
  wantsDigests(byDefault: boolean): boolean;
  /**
   * One message for the first event and as many others as fit. `covered` is their indexes, ascending, and has
   * all of a job's events or none. A job's `job.failed` and `job.recovered` must be in the order accepted.
   * `unread` is how many more wait than are given.
   */
  digest(
    events: readonly WebhookEvent[],
    origin: Origin,
    unread?: number,
  ): { request: Message; covered: number[] };
  interpret(response: Answer, now: number): Outcome;
  isInvalid(response: Answer): boolean;
}

interface Registered {
  schema: z.ZodType<Sender>;
  limits: Limits | undefined;
  credentials: Credentials | undefined;
  isReadByPeople: boolean;
}

function register<Settings extends object & Reader, By extends Way>(
  provider: Speech<Settings, By> & { way?: By },
): Registered {
  const schema = provider.schema.transform((settings): Sender => ({
    way: provider.way ?? 'https',
    repliesToAlerts: provider.repliesToAlerts ?? false,
    holdsAlerts: provider.holdsAlerts ?? false,
    settings,
    describe() {
      const description = provider.describe(settings);
      const links = [settings.manage_url ?? [], settings.unsubscribe_url ?? []].flat();
      return { ...description, secrets: [...description.secrets, ...links.flatMap(secretsOfLink)] };
    },
    pace: () => provider.pace(settings),
    address: () => provider.address?.(settings) ?? provider.pace(settings).destination,
    render: (event, now, origin) => provider.render(settings, event, now, origin),
    wantsDigests: (byDefault) => provider.digest !== undefined && (settings.digest ?? byDefault),
    digest(events, origin, unread = 0) {
      if (provider.digest === undefined) throw new Error('This type of channel has no digests.');
      const frame = { unread, timezone: settings.timezone, foot: footOf(origin, settings) };
      const { summary, covered } = chooseDigest(events, provider.digest.fits, frame);
      const told = covered.flatMap((index) => events[index] ?? []);
      return { request: provider.digest.render(settings, summary, origin, told), covered };
    },
    interpret: (response, now) => provider.interpret(response, now, settings),
    isInvalid: (response) => provider.isInvalid?.(response, settings) ?? false,
  }));
  return {
    schema,
    limits: provider.limits,
    credentials: provider.credentials,
    isReadByPeople: provider.digest !== undefined,
  };
}

const registered = Object.entries({
  webhook: register(webhook),
  slack: register(slack),
  discord: register(discord),
  telegram: register(telegram),
  ntfy: register(ntfy),
  teams: register(teams),
  pagerduty: register(pagerduty),
  mattermost: register(mattermost),
  email: register(email),
});

/** By channel type: the schema that turns a definition's own fields into a sender. */
export const providers: ReadonlyMap<string, z.ZodType<Sender>> = new Map(
  registered.map(([type, { schema }]) => [type, schema]),
);

export const typesThatPeopleRead: readonly string[] = registered.flatMap(([type, { isReadByPeople }]) =>
  isReadByPeople ? [type] : [],
);

export const providerLimits: Readonly<Record<string, Limits | undefined>> = {
  ...Object.fromEntries(registered.map(([type, { limits }]) => [type, limits])),
  [PUBLIC_SERVER]: publicLimits,
};

export const providerCredentials: ReadonlyMap<string, Credentials | undefined> = new Map(
  registered.map(([type, { credentials }]) => [type, credentials]),
);
