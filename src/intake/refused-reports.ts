import { z } from 'zod';
import type { Reason } from '../base/errors.js';
import { nameIn, type Scope } from '../base/names.js';
import { integer } from '../contract/fields.js';
import { isRecord } from './lenient.js';
import { MOST_MESSAGES_PER_CALL } from './limits.js';
import type { Call } from './read-call.js';
import { messageTenant, misspeltTenantIn } from './schemas.js';

const namingSchema = z.object({ tenant: messageTenant, job: z.object({ id: integer() }) });

/** The cron jobs whose reports were refused whole, with the reasons. A lone `Reason` is for all of `data`. */
export function refusedReports(
  data: unknown,
  outcome: Call | Reason,
  scope?: Scope,
): { job: string; reason: Reason }[] {
  const messages: unknown[] = Array.isArray(data) ? data : [data];
  const refused =
    'rejections' in outcome
      ? outcome.rejections
      : messages.slice(0, 2 * MOST_MESSAGES_PER_CALL).map((_, index) => ({ index, reason: outcome }));
  return refused.flatMap(({ index, reason }) => {
    const message = messages[index];
    if (!reason || !isRecord(message) || 'action' in message) return [];
    const named = namingSchema.safeParse(message).data;
    const tenant = named?.tenant ?? scope;
    // One whose tenant is in doubt may be about another customer's job.
    const isInDoubt =
      tenant === undefined ? misspeltTenantIn(message) !== undefined : tenant !== (scope ?? tenant);
    return named && !isInDoubt ? { job: nameIn(tenant, named.job.id), reason } : [];
  });
}
