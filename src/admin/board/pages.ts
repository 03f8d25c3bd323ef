import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { FastifyInstance } from 'fastify';
import { DELIVERIES_QUEUE, INBOX_QUEUE } from '../../redis/queues/queues.js';
import { BOARD_PATH } from '../access.js';
import { LABELS } from './describe.js';

export const BOARD_LANGUAGE = 'en-US';

const WORDS_PATH = `locales/${BOARD_LANGUAGE}/messages.json`;
const SCRIPT_PATH = `${BOARD_PATH}/static/failures.js`;

// By Bull Board's own text, which tells of what its actions would do to a plain BullMQ job.
const OUR_WORDS = new Map<unknown, string>([
  ['All {{status}} jobs were sent back to the queue', 'Retry all has finished'],
  ['{{jobs}} failed jobs in {{count}} queues were sent back to their queues', 'Retry all has finished'],
  [
    'Skipped {{count}} ids with no job data behind them. The job data is usually lost to a Redis eviction policy other than noeviction.',
    'Skipped {{count}}. A refused message must be sent again, and a delivery that a later one has overtaken would mislead.',
  ],
  ['Promote', 'Send now'],
  [
    'Are you sure that you want to promote this job?',
    'Skip the rest of its backoff? Pace and order still hold.',
  ],
  ['Clean', 'Remove'],
  [
    'Are you sure that you want to clean this job?',
    'A waiting delivery is cancelled: it fails, and can be retried. Any other job is deleted.',
  ],
]);

const JOB_ACTION = '[class^="jobActions-"] > li';
const ACTION = ':is([class^="jobActions-"], [class^="queueActions-"]) > li';
const [RETRY, CLEAN, PROMOTE] = ['.lucide-refresh-cw', '.lucide-trash-2', '.lucide-corner-up-left'];
const onQueue = (name: string): string => `body:has(nav a[title="${name}"][aria-current])`;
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
[title^="Group: "] { font-size: 0 !important; letter-spacing: 0 !important; display: flex; align-self: center }
[class^="externalLink-"] { font-size: .8rem; text-decoration: underline !important }
h5[class^="jobName-"] { white-space: pre-line !important; overflow-wrap: anywhere; flex: none }
[class^="jobLogs-"] :is(pre, li) { word-break: normal !important; overflow-wrap: anywhere }
#failure { position: fixed; inset: auto 0 0; z-index: 10000; margin: 0; padding: 1rem; background: #a4161a; color: #fff }
#failure button { margin-left: 1rem; font: inherit }
body:has(#failure) [data-type="success"] { display: none }
</style><script src="${SCRIPT_PATH}"></script>`;

const WEB_FONT = /<link href="https:\/\/fonts\.googleapis\.com[^>]*>/;

/** What Bull Board has no setting for. The browser test checks each against the pinned version. */
export async function adjustPages(scope: FastifyInstance, staticDirectory: string): Promise<void> {
  const words: unknown = JSON.parse(
    await readFile(join(staticDirectory, WORDS_PATH), 'utf8'),
    (_key, value: unknown) => OUR_WORDS.get(value) ?? value,
  );
  scope.get(`${BOARD_PATH}/static/${WORDS_PATH}`, () => words);
  const script = await readFile(new URL('failures.js', import.meta.url));
  scope.get(SCRIPT_PATH, (_request, reply) => reply.type('text/javascript').send(script));

  scope.addHook('onSend', (_request, reply, payload, done) => {
    const isPage =
      typeof payload === 'string' && String(reply.getHeader('content-type')).startsWith('text/html');
    done(null, isPage ? payload.replace(WEB_FONT, '').replace('</head>', `${HEAD}</head>`) : payload);
  });
}
