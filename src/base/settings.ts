import { isIP } from 'node:net';
import { z } from 'zod';
import { invisibleIn } from './characters.js';
import { NotifyError } from './errors.js';
import { readMailbox } from './mailbox.js';
import { parseEndpoint, parseHostName, parseNetwork } from './network-syntax.js';
import { problemOfRedisUrl, readRedisUrl } from './redis-url.js';
import { hasAtSignPastHost, UNESCAPED_PASSWORD } from './url-password.js';

export const MOST_TENANT_CONCURRENCY = 10_000;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

function wholeNumber(least: number, most: number): z.ZodType<number> {
  const error = `must be a whole number from ${least} to ${most}, in digits alone`;
  return z
    .string()
    .refine((text) => /^\d+$/.test(text) && Number(text) >= least && Number(text) <= most, error)
    .transform(Number);
}

function whole(least: number, most: number, fallback: number): z.ZodType<number> {
  return wholeNumber(least, most).default(fallback);
}

/** Mistakes are named by position, as an entry may be a credential. */
function list(isValid: (entry: string) => boolean, expected: string): z.ZodType<string[], string> {
  return z
    .string('is required; make one with `cronengine-notify keys generate`')
    .transform((text) => text.split(',').flatMap((entry) => entry.trim() || []))
    .superRefine((entries, context) => {
      if (entries.length === 0) context.addIssue(`has no entry; each must be ${expected}`);
      entries.forEach((entry, index) => {
        if (!isValid(entry)) context.addIssue(`entry ${index + 1} must be ${expected}`);
      });
    });
}

function checked(problemOf: (text: string) => string | undefined): z.ZodString {
  return z.string().superRefine((text, context) => {
    const problem = problemOf(text);
    if (problem !== undefined) context.addIssue(problem);
  });
}

function problemOfSender(text: string): string | undefined {
  const mailbox = readMailbox(text);
  return 'problem' in mailbox
    ? `must be one address, as in CronEngine <alerts@example.com>, but ${mailbox.problem}`
    : undefined;
}

/** A server of the deployment's own, with an optional user and password. */
function serverUrl(protocols: RegExp, form: string): z.ZodOptional<z.ZodString> {
  function isValid(text: string): boolean {
    const url = URL.parse(text);
    if (url === null || !protocols.test(url.protocol) || url.hostname === '') return false;
    return url.port !== '0' && /^\/?$/.test(url.pathname + url.search + url.hash);
  }
  return z
    .string()
    .refine((text) => !hasAtSignPastHost(text), { error: UNESCAPED_PASSWORD, abort: true })
    .refine(isValid, `must look like ${form}, with nothing after the port`)
    .optional();
}

const isHostName = (text: string): boolean => parseHostName(text) !== undefined;
const isNetwork = (text: string): boolean => parseNetwork(text) !== undefined;

const flag = z.stringbool('must be true or false').default(false);

const settingsSchema = z.object({
  redisUrl: checked(problemOfRedisUrl).default('redis://127.0.0.1:6379'),
  redisSentinels: list((entry) => parseEndpoint(entry, 26379) !== undefined, 'host:port').default([]),
  redisSentinelName: z.string().optional(),
  redisSentinelPassword: z.string().optional(),
  redisCluster: flag,
  redisReplicas: wholeNumber(0, 100).optional(),
  prefix: z
    .string()
    .regex(/^[\w{}:.-]+$/, 'may hold only letters, digits and _ { } : . -')
    .default('{cronengine}'),
  encryptionKeys: list(
    (entry) => /^[\w+/-]{43}=?$/.test(entry),
    '32 bytes in base64, as `cronengine-notify keys generate` prints',
  ),
  adminToken: list(
    (entry) => /^[!-~]{16,}$/.test(entry),
    'at least 16 ASCII characters, without spaces',
  ).default([]),
  host: z
    .string()
    .refine((text) => isIP(text) !== 0 || isHostName(text), 'must be an address or a host name, with no port')
    .default('127.0.0.1'),
  adminPort: whole(0, 65535, 3000),
  workerPort: whole(0, 65535, 9464),
  ownHosts: list(isHostName, 'a host name such as example.com').default(['cronengine.com']),
  blocked: list(
    (entry) => isNetwork(entry) || isHostName(entry),
    'an address, a CIDR range or a host name',
  ).default([]),
  allowedNetworks: list(isNetwork, 'a CIDR range such as 10.1.0.0/16').default([]),
  dnsServers: list(
    (entry) => isIP(parseEndpoint(entry, 53)?.host ?? '') !== 0,
    'an IP address, with an optional :port',
  ).default([]),
  proxyUrl: serverUrl(/^http:$/, 'http://user:password@host:3128'),
  smtpUrl: serverUrl(/^smtps?:$/, 'smtp://user:password@host:587, or smtps:// for port 465'),
  emailFrom: checked(problemOfSender).optional(),
  emailPerMinute: whole(1, 1_000_000, 3000),
  brandName: z.string().max(60, 'must have at most 60 characters').default('CronEngine'),
  brandUrl: z
    .string()
    .refine((text) => URL.parse(text)?.protocol === 'https:', 'must look like https://example.com/')
    .default('https://cronengine.com/'),
  concurrency: whole(1, 10_000, 256),
  channelConcurrency: whole(1, 1000, 8),
  tenantConcurrency: whole(1, MOST_TENANT_CONCURRENCY, 32),
  channelBacklog: whole(1, 1_000_000_000, 100_000),
  digests: z.stringbool('must be true or false').default(true),
  timeoutMs: whole(1, 600_000, 10_000),
  maxAttempts: whole(1, 1_000_000, 40),
  backoffBaseMs: whole(1, LONGEST_TIMER_MS, 5000),
  backoffMaxMs: whole(1, LONGEST_TIMER_MS, 3_600_000),
  retryAfterMaxMs: whole(0, LONGEST_TIMER_MS, 3_600_000),
  keepDeliveredHours: whole(0, 87_600, 168),
  keepDeliveredCount: whole(0, 1_000_000_000, 100_000),
  keepFailedHours: whole(1, 87_600, 336),
  logLevel: z
    .string()
    .toLowerCase()
    .pipe(
      z.enum(
        ['trace', 'debug', 'info', 'warn', 'error', 'fatal', 'silent'],
        'must be trace, debug, info, warn, error, fatal or silent',
      ),
    )
    .default('info'),
});

export type Settings = z.infer<typeof settingsSchema>;
type SettingName = keyof Settings;
export type Environment = Readonly<Record<string, string | undefined>>;

/** Values given in code. A list may also be written as in the environment. */
export type SettingsOverrides = {
  [Name in SettingName]?:
    (Settings[Name] extends string[] ? readonly string[] | string : Settings[Name]) | undefined;
};

const settingNames = settingsSchema.keyof().options;

function variableOf(name: string): string {
  const words = name.replace(/[A-Z]/g, '_$&').toUpperCase();
  // REDIS_ variables say how to reach Redis. The number of replicas is a demand of ours.
  return /^(REDIS_(?!REPLICAS)|LOG_)/.test(words) ? words : `NOTIFY_${words}`;
}

export const settingVariables: readonly string[] = settingNames.map(variableOf);

/** Variables that look like ours and are not: most likely misspelt. */
export function unknownVariables(environment: Environment): string[] {
  return Object.keys(environment).filter(
    (name) => /^NOTIFY_/i.test(name) && !settingVariables.includes(name),
  );
}

/** A warning, for whoever expects the usual variable to hold for deliveries. */
export function reviewProxy(
  environment: Environment,
  settings: Settings,
): { message: string; fix: string } | undefined {
  const name = ['HTTPS_PROXY', 'https_proxy'].find((each) => environment[each]?.trim());
  if (name === undefined || settings.proxyUrl !== undefined) return undefined;
  return {
    message: `${name} is set, but deliveries ignore it and connect directly.`,
    fix: `Set NOTIFY_PROXY_URL to send them through a proxy, or unset ${name}.`,
  };
}

type Texts = Partial<Record<SettingName, string>>;

/** What a shell or Compose would have taken out of a value, and a plain `--env-file` or a manifest leaves in. */
function slipIn(name: SettingName, text: string): string | undefined {
  if (/\$\{\w+(:?[-?+].*)?\}|\$\([A-Z_][A-Z\d_]*\)|(^|,) *\$[A-Z_][A-Z\d_]* *(,|$)/.test(text))
    return 'holds the name of a variable, which nothing has replaced; write the value itself';
  if (/^(["']).*\1$/s.test(text)) return 'is in quotes, which would count as part of it; remove them';
  // A sender's name may need such marks, and its address is checked apart.
  const invisible = name === 'emailFrom' ? undefined : invisibleIn(text);
  return invisible && `has ${invisible}; type it again`;
}

function conflictsIn(texts: Texts): string[] {
  const isCluster = settingsSchema.shape.redisCluster.safeParse(texts.redisCluster).data === true;
  const hasSentinels = texts.redisSentinels !== undefined;
  const conflicts: string[] = [];
  if (hasSentinels !== (texts.redisSentinelName !== undefined)) {
    conflicts.push('REDIS_SENTINELS and REDIS_SENTINEL_NAME must be set together');
  }
  if (texts.smtpUrl !== undefined && texts.emailFrom === undefined) {
    conflicts.push('NOTIFY_SMTP_URL needs NOTIFY_EMAIL_FROM');
  }
  if (/^[^@]*\/\/:.+@/.test(texts.smtpUrl ?? ''))
    conflicts.push('NOTIFY_SMTP_URL has a password but no user');
  const { data: redisUrl } = settingsSchema.shape.redisUrl.safeParse(texts.redisUrl);
  if (isCluster && redisUrl !== undefined && readRedisUrl(redisUrl).database !== 0) {
    conflicts.push('REDIS_URL names a database, and a Cluster has only database 0; use NOTIFY_PREFIX');
  }
  if (isCluster && hasSentinels) conflicts.push('REDIS_CLUSTER cannot be combined with REDIS_SENTINELS');
  if (isCluster && texts.prefix !== undefined && !/^[^{]*\{[^}]+\}/.test(texts.prefix)) {
    conflicts.push(
      'NOTIFY_PREFIX needs braces on a Cluster, as in {cronengine}, to keep its keys in one slot',
    );
  }
  return conflicts;
}

/** Reads and checks every setting, and throws one error that names every mistake. */
export function loadSettings(
  environment: Environment = process.env,
  overrides: SettingsOverrides = {},
  { needsAdminToken = false } = {},
): Settings {
  const texts: Texts = {};
  const slips = new Map<unknown, string>();
  for (const name of settingNames) {
    const text = String(overrides[name] ?? environment[variableOf(name)] ?? '').trim();
    if (text !== '') texts[name] = text;
    const slip = slipIn(name, text);
    if (slip !== undefined) slips.set(name, `${variableOf(name)} ${slip}`);
  }
  const result = settingsSchema.safeParse(texts);
  const mistakes = [
    ...slips.values(),
    ...(result.error?.issues ?? [])
      .filter(({ path }) => !slips.has(path[0]))
      .map((issue) => `${variableOf(String(issue.path[0]))} ${issue.message}`),
    ...conflictsIn(texts),
    ...Object.keys(overrides)
      .filter((name) => !(name in settingsSchema.shape))
      .map((name) => `there is no option called ${name}`),
  ];
  if (needsAdminToken && texts.adminToken === undefined) {
    mistakes.push('NOTIFY_ADMIN_TOKEN is required by admin; make one with `openssl rand -hex 24`');
  }
  if (result.success && mistakes.length === 0) return result.data;
  throw new NotifyError('invalid_settings', ['The settings are wrong:', ...mistakes].join('\n  - '));
}
