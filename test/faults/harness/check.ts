/** A delivery that a producer's acknowledged call must lead to. */
export interface Expected {
  /** Its receiver refuses it for good. */
  isRefused: boolean;
  /** For an incident event: its cron job and channel, and its place among their events. */
  order?: { of: string; runId: number };
}

/** What the history says of a delivery. */
export interface Recorded {
  key: string;
  state: string;
  reason: string | undefined;
  attempts: number;
}

export interface Evidence {
  accepted: Map<string, Expected>;
  /** Alerts and recoveries that a later run may lead to, because the first was refused. */
  allowed?: Set<string>;
  history: Recorded[];
  /** The requests that receivers took, in order of arrival. */
  taken: string[];
  /** Keys that an idle fleet should not have. */
  leftovers: string[];
  maxAttempts: number;
}

/** Holds what producers were promised against the history and against what receivers got. */
export function check({ accepted, allowed, history, taken, leftovers, maxAttempts }: Evidence) {
  const violations = leftovers.map((key) => `left behind: ${key}`);
  const counts = { delivered: 0, failed: 0, duplicates: 0, lateDuplicates: 0 };

  const records = new Map<string, Recorded>();
  for (const record of history) {
    if (records.has(record.key)) violations.push(`in the history twice: ${record.key}`);
    // A second try with no new run has the id of the first, and a time.
    const first = record.key.replace(/_[\da-f]{13} /, ' ');
    if (!accepted.has(record.key) && !allowed?.has(first) && !accepted.get(first)?.isRefused)
      violations.push(`never asked for: ${record.key}`);
    records.set(record.key, record);
  }

  const arrived = new Set<string>();
  const newest = new Map<string, number>();
  for (const key of taken) {
    const order = accepted.get(key)?.order;
    const isLate = order !== undefined && order.runId < (newest.get(order.of) ?? 0);
    if (order && !isLate) newest.set(order.of, order.runId);
    if (arrived.has(key)) {
      counts.duplicates++;
      if (isLate) counts.lateDuplicates++;
    } else if (isLate) violations.push(`out of order: ${key}`);
    arrived.add(key);
  }

  for (const [key, { isRefused }] of accepted) {
    const record = records.get(key);
    if (!record) violations.push(`vanished: ${key}`);
    else if (record.state === 'pending') violations.push(`stuck: ${key}`);
    else if (record.state === 'delivered') {
      counts.delivered++;
      if (!arrived.has(key)) violations.push(`delivered, but never arrived: ${key}`);
    } else {
      counts.failed++;
      if (!record.reason) violations.push(`failed with no reason: ${key}`);
      else if (!isRefused && record.attempts < maxAttempts) violations.push(`given up too soon: ${key}`);
    }
  }
  return { accepted: accepted.size, ...counts, violations };
}
