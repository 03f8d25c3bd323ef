import { deliveriesCounted, number } from '../format.js';
import { readBulkFilter } from '../pages/bulk.js';
import { pathTo, type Query } from '../paths.js';
import { within } from '../visit.js';
import type { Action } from './action.js';

const home = ({ tenant, channel, job, since, until }: Query): string =>
  pathTo('/deliveries', { tenant, channel, job, since, until });

export const bulkActions: Record<string, Action> = {
  'replay-many': {
    doing: 'Replaying the deliveries',
    subject: 'deliveries',
    home,
    async perform({ notifier, query }, as_of) {
      const { replayed, superseded } = await within(notifier, query.tenant).deliveries.replayMany({
        ...readBulkFilter(query),
        as_of,
      });
      const done =
        replayed > 0
          ? `Queued ${deliveriesCounted(replayed)} again.`
          : 'Nothing was replayed, as what was counted has changed since.';
      const skipped = superseded > 0 ? `Skipped ${number(superseded)} that would mislead or repeat.` : '';
      return { tone: replayed > 0 ? 'good' : 'warning', text: `${done} ${skipped}` };
    },
  },

  'cancel-many': {
    doing: 'Cancelling the deliveries',
    subject: 'deliveries',
    home,
    async perform({ notifier, query }, as_of) {
      const { cancelled, in_flight } = await within(notifier, query.tenant).deliveries.cancelMany({
        ...readBulkFilter(query),
        as_of,
      });
      if (cancelled + in_flight === 0)
        return { tone: 'warning', text: 'Nothing was cancelled, as what was counted has ended since.' };
      const rest =
        in_flight > 0 ? `Another ${number(in_flight)} may still arrive, and will not be tried again.` : '';
      return { tone: 'good', text: `Cancelled ${deliveriesCounted(cancelled)}. ${rest}` };
    },
  },
};
