import type { InboundResponse } from '../egress/http.js';
import { discord } from './discord/discord.js';
import { loginOf, ntfy } from './ntfy/ntfy.js';
import { pagerduty } from './pagerduty/pagerduty.js';
import type { Outcome, Pace, Provider } from './provider.js';
import { slack } from './slack/slack.js';
import { telegram } from './telegram/telegram.js';

/** What a provider asks of anyone who sends to one of its URLs. */
export interface Terms {
  pace: Pace;
  isInvalid(response: InboundResponse): boolean;
  interpret(response: InboundResponse, now: number): Outcome;
}

export interface KnownUrl {
  type: string;
  /** Matches the host and the path together. */
  form: RegExp;
  /** Whether the service there can make use of an event as it is, so that a `webhook` is right too. */
  takesEvents?: (url: URL) => boolean;
  /** Left out where the URL may as well be something else's. */
  terms?: (url: URL, authorization: string | undefined) => Terms;
}

const UNSET = { digest: undefined, timezone: undefined, manage_url: undefined, thread_id: null };

/** The settings are not checked, or an odd spelling of the URL would escape the limits. */
function termsOf<Settings extends object>(provider: Provider<Settings>, settings: NoInfer<Settings>): Terms {
  return {
    pace: provider.pace(settings),
    isInvalid: (response) => provider.isInvalid?.(response, settings) ?? false,
    interpret: (response, now) => provider.interpret(response, now, settings),
  };
}

const KNOWN: readonly KnownUrl[] = [
  {
    type: 'slack',
    form: /^hooks\.slack(-gov)?\.com\/services\//,
    terms: ({ href }) => termsOf(slack, { ...UNSET, url: href }),
  },
  // With /slack or /github after it, it takes those services' formats, and still not ours.
  {
    type: 'discord',
    form: /^(\w+\.)?discord(app)?\.com\/(api|channels)\//,
    terms: ({ href }) => termsOf(discord, { ...UNSET, url: href }),
  },
  // The query can hold all of a fixed message.
  {
    type: 'telegram',
    form: /^api\.telegram\.org\//,
    takesEvents: (url) => url.searchParams.has('text'),
    terms: ({ pathname, searchParams }) =>
      termsOf(telegram, {
        ...UNSET,
        bot_token: pathname.replace(/^\/bot|\/[^/]*$/g, ''),
        chat_id: searchParams.get('chat_id') ?? '',
      }),
  },
  // An integration's own URL may be a Custom Event Transformer's, which takes any JSON.
  {
    type: 'pagerduty',
    form: /^events(\.eu)?\.pagerduty\.com\//,
    takesEvents: (url) => !/^\/(v2|generic)\//.test(url.pathname),
    terms: ({ pathname }) =>
      termsOf(pagerduty, {
        routing_key: pathname.split('/')[2] ?? '',
        region: undefined,
        severity: undefined,
      }),
  },
  { type: 'teams', form: /^([^/]+\.)?(webhook|outlook)\.office(365)?\.(com|us)\// },
  // Nothing tells a Teams workflow from any other flow with an HTTP trigger.
  { type: 'teams', form: /^[^/]+\.(api\.powerplatform|logic\.azure)\.com\//, takesEvents: () => true },
  // It shows any body as text.
  {
    type: 'ntfy',
    form: /^ntfy\.sh\//,
    takesEvents: () => true,
    terms: (url, authorization) =>
      termsOf(ntfy, { ...UNSET, url: url.href.replace(/[?#].*/, ''), token: loginOf(url, authorization) }),
  },
  // Anyone's own receiver may have such a path.
  {
    type: 'mattermost',
    form: /\/hooks\/[a-z\d]{26}\/?$/,
    takesEvents: (url) => !url.hostname.endsWith('.cloud.mattermost.com'),
  },
];

export function recognise(url: URL): KnownUrl | undefined {
  const place = url.hostname.replace(/\.$/, '') + url.pathname;
  return KNOWN.find(({ form }) => form.test(place));
}
