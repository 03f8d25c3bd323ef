import { senderOf } from '../../test/providers/chat/channels.js';
import { sampleEvent } from '../../test/support/events.js';
import { interleave, type Lab, type Trial } from '../harness/lab.js';
import { compare, type Row } from '../harness/report.js';
import { clock } from '../harness/statistics.js';

/** Writing a digest holds up every other delivery of its worker. */
function digestOf(lab: Lab, errorLength: number): Trial<number> {
  const sender = senderOf('discord');
  const events = Array.from({ length: lab.scaled(1000) }, (_, id) =>
    sampleEvent({ type: 'job.failed', job: { id }, run: { error: `${id}`.padEnd(errorLength, ' é\n') } }),
  );
  return () => {
    const start = clock();
    sender.digest(events);
    return Promise.resolve(clock() - start);
  };
}

export async function digests(lab: Lab): Promise<Row[]> {
  const [long = [], short = []] = await interleave(lab, [digestOf(lab, 8192), digestOf(lab, 1500)]);
  return [compare('a digest of 1,000 errors, 8 kB against 1.5 kB', 'ms', long, short, ['at most', 2])];
}
