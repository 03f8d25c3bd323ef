interface KnownUrl {
  type: string;
  /** Matches the host and the path together. */
  form: RegExp;
  /** Whether the service there can make use of an event as it is, so that a `webhook` is right too. */
  takesEvents?: (url: URL) => boolean;
}

const KNOWN: readonly KnownUrl[] = [
  { type: 'slack', form: /^hooks\.slack(-gov)?\.com\/services\// },
  // With /slack or /github after it, it takes those services' formats, and still not ours.
  { type: 'discord', form: /^(\w+\.)?discord(app)?\.com\/(api|channels)\// },
  // The query can hold all of a fixed message.
  { type: 'telegram', form: /^api\.telegram\.org\//, takesEvents: (url) => url.searchParams.has('text') },
  // An integration's own URL may be a Custom Event Transformer's, which takes any JSON.
  {
    type: 'pagerduty',
    form: /^events(\.eu)?\.pagerduty\.com\//,
    takesEvents: (url) => !/^\/(v2|generic)\//.test(url.pathname),
  },
  { type: 'teams', form: /^([^/]+\.)?(webhook|outlook)\.office(365)?\.(com|us)\// },
  // Nothing tells a Teams workflow from any other flow with an HTTP trigger.
  { type: 'teams', form: /^[^/]+\.(api\.powerplatform|logic\.azure)\.com\//, takesEvents: () => true },
  // It shows any body as text.
  { type: 'ntfy', form: /^ntfy\.sh\//, takesEvents: () => true },
  // Anyone's own receiver may have such a path.
  {
    type: 'mattermost',
    form: /\/hooks\/[a-z\d]{26}\/?$/,
    takesEvents: (url) => !url.hostname.endsWith('.cloud.mattermost.com'),
  },
];

/** What is wrong with a URL that belongs to another type than the one that it is given for. */
export function problemOfType(type: string, given: unknown): string | undefined {
  const url = typeof given === 'string' ? URL.parse(given.trim()) : null;
  if (url === null) return undefined;
  const place = url.hostname.replace(/\.$/, '') + url.pathname;
  const known = KNOWN.find(({ form }) => form.test(place));
  if (known === undefined || known.type === type || (type === 'webhook' && known.takesEvents?.(url)))
    return undefined;
  return `is for the type ${known.type}, and cannot work in a channel of the type ${type}; use ${known.type} instead`;
}
