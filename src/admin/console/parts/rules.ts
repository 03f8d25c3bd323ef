import type { Incident } from '../../../store/incidents/incidents.js';
import { counted } from '../format.js';
import { html, type Content, type Html } from '../html.js';
import { inspect } from '../inspect.js';
import { deliveryPath } from '../paths.js';
import { storedChannel, unlessMissing, type Visit } from '../visit.js';
import { badge } from './blocks.js';
import { inPlaceOf, outcomeOf } from './deliveries.js';
import { link, mention } from './links.js';
import { table } from './table.js';

type Rule = Incident['rules'][number];

const BADGES: Record<Rule['status'], string> = {
  told: 'told',
  not_told: 'not told',
  under_threshold: 'under threshold',
  recovery_only: 'wants no alert',
  every_run: 'wants no alert',
  dropped: 'left the rules',
};

function withoutAlert(
  { status, threshold = 0 }: Rule,
  { failures_in_a_row: row }: Incident,
  isMuted: boolean,
): string {
  if (status === 'under_threshold')
    return `Its threshold is ${counted(threshold, 'failed run')} in a row, and the job is at ${row}.`;
  if (status === 'recovery_only') return 'Its rule asks for the recovery, but for no alert.';
  if (status === 'every_run') return 'Its rule asks only for the events of every run.';
  if (status === 'dropped') return 'The latest report no longer names it.';
  return isMuted ? 'Its alert is kept back while the job is muted.' : 'No alert has been sent to it.';
}

async function explain(visit: Visit, rule: Rule, incident: Incident, isMuted: boolean): Promise<Content> {
  const { alert_id: id, channel_id, status } = rule;
  if (id === undefined) {
    const channel = await storedChannel(visit, incident.tenant, channel_id);
    const trouble =
      channel?.status !== 'active' &&
      html` <small
        >The channel is ${channel?.suspended ? 'suspended' : (channel?.status ?? 'not stored')}.</small
      >`;
    return [withoutAlert(rule, incident, isMuted), trouble];
  }
  const found = await unlessMissing(visit.notifier.deliveries.get(id));
  const [alert] = await inspect(visit, found ? [found] : []);
  if (alert === undefined) return 'Its alert is older than the kept history.';
  const hasMoved = status === 'not_told' && alert.state === 'delivered';
  return html`${link(deliveryPath(id), status === 'told' ? 'The alert that told it' : 'Its latest alert')}:
  ${hasMoved ? 'It arrived, but the channel has since been deleted or given another address.' : outcomeOf(alert)}`;
}

/** Every channel of a job's rules, and why it was or was not told. */
export async function ruleTable(visit: Visit, incident: Incident, isMuted: boolean): Promise<Html> {
  const rows = await Promise.all(
    incident.rules.map(async (rule) => ({
      ...rule,
      channel: await mention(visit, { kind: 'channel', tenant: incident.tenant, id: rule.channel_id }),
      why: await explain(visit, rule, incident, isMuted),
    })),
  );
  return table(
    rows,
    [
      {
        title: 'Channel',
        cell: ({ channel, fallback_for: other }) => [channel, inPlaceOf(other)],
      },
      { title: 'Told', kind: 'tight', cell: ({ status }) => badge(BADGES[status]) },
      { title: 'Why', kind: 'prose', cell: ({ why }) => why },
    ],
    'Its reports name no channel that wants its alerts.',
  );
}
