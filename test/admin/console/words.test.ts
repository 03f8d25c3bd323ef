import { expect, jest, test } from '@jest/globals';
import { html } from '../../../src/admin/console/html.js';
import { outcomeOf } from '../../../src/admin/console/parts/deliveries.js';

test.each([
  ['03:00:00.300', 'in under 1\u00a0s.'],
  ['03:03:20.000', 'in 3\u00a0min\u00a020\u00a0s.'],
])('at 03:00, a wait until %s ends in the future', (time, words) => {
  const now = jest.spyOn(Date, 'now').mockReturnValue(Date.parse('2026-07-25T03:00:00Z'));
  const waiting = { reason: 'backoff', until: `2026-07-25T${time}Z` };
  const shown = String(html`${outcomeOf({ state: 'pending', reason: null, waiting, channel: {} })}`);
  now.mockRestore();
  expect(shown).toContain(`UTC</time>, ${words}`);
});
