import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import type { Settings } from '../base/settings.js';
import type { Claim } from '../dispatch/turn.js';
import { shortOf } from '../egress/failure.js';
import type { Store } from '../redis/connection.js';
import { defineScript } from '../redis/script.js';
import { acceptedAt, type DeliveryData } from '../store/deliveries/job.js';
import type { AttemptResult } from './attempt.js';
import { waitByAge } from './backoff.js';
import { ShortageError } from './shortage.js';

const SEVERAL = 3;
// So that the first of a burst of refusals is not judged alone. Well inside an attempt's margin.
const DOUBT_MS = 1500;
const WORDS_COMPARED = 10;

const evidenceSchema = z.object({ parties: z.number(), isSingledOut: z.boolean() });
const witnessScript = defineScript<object, z.infer<typeof evidenceSchema>>(
  'dispatch/witness',
  evidenceSchema,
);

interface Refused {
  claim: Claim;
  data: DeliveryData;
  type: string;
}

/** Its codes and words, without the addresses, ids and times that differ between two of one kind. */
function gistOf({ status, response, error }: AttemptResult['record']): string {
  const words = response?.match(/(?<!\S)(\d\.\d+\.\d+|[a-z]+)(?=[.,:;]?(\s|$))/gi) ?? [];
  return [status ?? error?.code, ...words.slice(0, WORDS_COMPARED)].join(' ');
}

/**
 * Throws a `ShortageError` for a refusal that is about us. The same one for several unrelated destinations is, unless
 * a delivery has got through since. One tenant's destinations are related, so no tenant can hold up the others.
 */
export async function throwIfAboutUs(
  { store, settings }: { store: Store; settings: Settings },
  { claim, data, type }: Refused,
  { suspicion, outcome, record, isInvalid }: AttemptResult,
  doubtMs = DOUBT_MS,
): Promise<void> {
  if (suspicion === undefined) return;
  const { id, claimedAt = 0, channel } = claim;
  const { shortage, odds } = suspicion;
  const { pauseMs: asked, pausesProvider } = outcome.kind === 'retry' ? outcome : {};
  let pauseMs = asked && Math.ceil(Math.min(asked, settings.retryAfterMaxMs));
  let isOutage = asked === undefined || pausesProvider;

  if (odds !== 'certain') {
    const refusal = { id, type, claimedAt, refusal: gistOf(record), party: data.tenant ?? channel.paceKey };
    let evidence = await witnessScript(store, refusal);
    if (odds === 'possible' && evidence.parties < SEVERAL && !evidence.isSingledOut && !data.isTest) {
      await sleep(doubtMs);
      evidence = await witnessScript(store, refusal);
    }
    isOutage = evidence.parties >= SEVERAL;
    if (!isOutage && (odds === 'possible' || evidence.isSingledOut)) return;
    if (!isOutage) pauseMs ??= waitByAge(claimedAt - acceptedAt(id));
  }
  const { message } = shortOf(shortage, `${type}, ${record.status ?? 'no answer'}`).reason;
  const consequences = { isOutage, pauseMs, pausesProvider, invalidFor: isInvalid ? type : undefined };
  throw new ShortageError(shortage, message, consequences, record.error?.message);
}
