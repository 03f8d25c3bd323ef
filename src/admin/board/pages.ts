import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { FastifyInstance } from 'fastify';
import { z } from 'zod';
import { DELIVERIES_QUEUE, INBOX_QUEUE } from '../../redis/queues/queues.js';
import { BOARD_PATH } from '../access.js';
import { LABELS } from './describe.js';

const SCRIPT_PATH = `${BOARD_PATH}/static/requests.js`;

const wordsSchema = z.object({ misleading: z.string(), done: z.string(), skipped: z.string() });

/** What a retry does and leaves, by language. All else of ours is in English, like the reasons beside it. */
const TRANSLATIONS = z
  .object({ en: wordsSchema })
  .catchall(wordsSchema)
  .parse(JSON.parse(await readFile(new URL('translations.json', import.meta.url), 'utf8')));

/** Bull Board's own tell of what its actions would do to a plain BullMQ job. */
function ourWords(locale: string): object {
  const { done, skipped } = TRANSLATIONS[locale.slice(0, 2)] ?? TRANSLATIONS.en;
  const CONFIRM = {
    PROMOTE: 'Skip the rest of its backoff? Pace and order still hold.',
    CLEAN: 'A waiting delivery is cancelled: it fails, and can be retried. Any other job is deleted.',
  };
  return {
    JOB: { ACTIONS: { PROMOTE: 'Send now', CLEAN: 'Remove', CONFIRM } },
    QUEUE: { ACTIONS: { TOAST: { RETRY_DONE: done, RETRY_QUEUES_DONE: done, RETRY_SKIPPED: skipped } } },
  };
}

const branchSchema = z.record(z.string(), z.unknown());

/** A language may have plural forms of a key, as in `KEY_other`. */
function reworded(theirs: unknown, ours: unknown): unknown {
  const branch = branchSchema.safeParse(ours).data;
  if (branch === undefined) return ours ?? theirs;
  return Object.fromEntries(
    Object.entries(branchSchema.parse(theirs)).map(([key, value]) => [
      key,
      reworded(value, branch[key.replace(/_[a-z]+$/, '')]),
    ]),
  );
}

const JOB_ACTION = '[class^="jobActions-"] > li';
const ACTION = ':is([class^="jobActions-"], [class^="queueActions-"]) > li';
const [RETRY, CLEAN, PROMOTE] = ['.lucide-refresh-cw', '.lucide-trash-2', '.lucide-corner-up-left'];
const onQueue = (name: string): string => `main:has(a[href^="${BOARD_PATH}/queue/${name}"])`;
const pill = (label: string): string => `[title="Group: ${label}"]`;
const unlessLabelled = (...labels: string[]): string =>
  `:not([class^="header-"]:has(${labels.map(pill).join(', ')}) *)`;

// Its read-only mode would take every control away, so those that are refused are hidden by their icons.
const REFUSED_CONTROLS = [
  `${ACTION}:not(:has(${RETRY}, ${CLEAN}, ${PROMOTE}))`,
  `${ACTION}:has(${PROMOTE})${unlessLabelled(LABELS.backingOff)}`,
  `${onQueue(DELIVERIES_QUEUE)} ${ACTION}:has(${CLEAN})${unlessLabelled(LABELS.foreign, LABELS.waiting, LABELS.backingOff)}`,
  `${onQueue(INBOX_QUEUE)} ${ACTION}:has(${RETRY})${unlessLabelled(LABELS.retryable)}`,
  `${onQueue(INBOX_QUEUE)} ${JOB_ACTION}:has(${CLEAN}):not(ul:has(${RETRY}) > *)`,
  `[class^="header-"]:has(${pill(LABELS.misleading)}) ${JOB_ACTION}`,
  `[class^="queueActions-"]:has(${PROMOTE})`,
  `body:has([class^="completed-"] > [aria-current]) [class^="queueActions-"] > li:has(${RETRY})`,
  `[role="menuitem"]:not([class*="item-"], a, :has(${RETRY}, .lucide-pause, .lucide-play))`,
];

// The script's banner also hides the toast that calls an unexplained failure a success.
const HEAD = `<style>
${REFUSED_CONTROLS.join(',\n')} { display: none !important }
${Object.values(LABELS)
  .map((label) => `${pill(label)}::after { content: "${label}"; font-size: .75rem }`)
  .join('\n')}
${Object.entries(TRANSLATIONS)
  .map(
    ([language, { misleading }]) =>
      `${pill(LABELS.misleading)}:lang(${language})::after { content: "${misleading}" }`,
  )
  .join('\n')}
[title^="Group: "] { font-size: 0 !important; letter-spacing: 0 !important; display: flex; align-self: center }
${pill(LABELS.refusedChannel)}, ${pill(LABELS.misleading)} { background: #a4161a !important; color: #fff !important }
[class^="titleWithLink-"] { flex-wrap: wrap }
[class^="externalLink-"] { font-size: .8rem; text-decoration: underline !important }
h5[class^="jobName-"] { white-space: pre-line !important; overflow-wrap: anywhere; flex: none }
[class^="jobLogs-"] :is(pre, li) { word-break: normal !important; overflow-wrap: anywhere }
[class^="queueTitle-"] > p, body:has(#outage) #root { display: none }
#note { margin: 0; padding: var(--body-padding); padding-bottom: 0; font-size: .85rem }
#note[role="status"] { padding-block: .75rem; background: #ffd666; color: #000 }
#outage { max-width: 40rem; margin: 0 auto; padding: 20vh 1rem 0; overflow-wrap: anywhere }
#failure { position: fixed; inset: auto 0 0; z-index: 10000; margin: 0; padding: 1rem; background: #a4161a; color: #fff }
#failure button { margin-left: 1rem; font: inherit }
body:has(#failure) [data-type="success"] { display: none }
</style><script src="${SCRIPT_PATH}"></script>`;

const WEB_FONT = /<link href="https:\/\/fonts\.googleapis\.com[^>]*>/;

/** What Bull Board has no setting for. The browser test checks each against the pinned version. */
export async function adjustPages(scope: FastifyInstance, staticDirectory: string): Promise<void> {
  for (const language of await readdir(join(staticDirectory, 'locales'))) {
    const path = `locales/${language}/messages.json`;
    const words = reworded(
      JSON.parse(await readFile(join(staticDirectory, path), 'utf8')),
      ourWords(language),
    );
    scope.get(`${BOARD_PATH}/static/${path}`, () => words);
  }
  const script = await readFile(new URL('requests.js', import.meta.url));
  scope.get(SCRIPT_PATH, (_request, reply) => reply.type('text/javascript').send(script));

  scope.addHook('onSend', (_request, reply, payload, done) => {
    const isPage =
      typeof payload === 'string' && String(reply.getHeader('content-type')).startsWith('text/html');
    done(null, isPage ? payload.replace(WEB_FONT, '').replace('</head>', `${HEAD}</head>`) : payload);
  });
}
