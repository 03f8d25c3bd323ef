import type { EventType } from '../../src/contract/event.js';
import { openPeerQueue } from '../contenders/peer.js';
import { openService } from '../contenders/service.js';
import type { Lab } from '../harness/lab.js';
import { compare, type Row } from '../harness/report.js';
import { clock } from '../harness/statistics.js';
import { createBatch, createChannels, partsOf } from '../harness/workload.js';

const [COUNT, WARM_UP] = [30_000, 3000];

type Step = 'cancelCount' | 'cancel' | 'addBulk' | 'replayCount' | 'replay';

/** No worker runs. Each round cancels the same deliveries and replays them, so that they are pending again. */
async function changing(lab: Lab, kind: string, types?: readonly EventType[]): Promise<Row[]> {
  const channels = createChannels(lab);
  const service = await openService(lab, channels, `{${kind}}`);
  const { deliveries } = service.notifier;
  const { notifications } = createBatch(channels, lab.scaled(COUNT), types);
  await service.enqueue(notifications);
  const bare = openPeerQueue<object>(lab, kind);

  async function addBulk(some = notifications): Promise<number> {
    let added = 0;
    for (const part of partsOf(some)) {
      const jobs = part.map(({ event, channel }) => ({
        name: event.type,
        data: { channel: channel.id, event },
      }));
      added += (await bare.addBulk(jobs)).length;
    }
    return added;
  }

  async function timeOf(work: () => Promise<number>): Promise<number> {
    await lab.redis.settled();
    const start = clock();
    const count = await work();
    if (count !== notifications.length) throw new Error(`${count} of ${notifications.length} were reached.`);
    return clock() - start;
  }

  const cancel = (dry_run: boolean) => async () => (await deliveries.cancelMany({ dry_run })).cancelled;
  const replay = (dry_run: boolean) => async () => (await deliveries.replayMany({ dry_run })).replayed;
  await addBulk(notifications.slice(0, WARM_UP));
  const rounds: Record<Step, number>[] = [];
  while (rounds.length < lab.rounds) {
    rounds.push({
      cancelCount: await timeOf(cancel(true)),
      cancel: await timeOf(cancel(false)),
      addBulk: await timeOf(addBulk),
      replayCount: await timeOf(replay(true)),
      replay: await timeOf(replay(false)),
    });
  }
  const timesOf = (step: Step): number[] => rounds.map((round) => round[step]);
  const [many, peer] = [`30,000 ${kind}`, timesOf('addBulk')];
  return [
    compare(`counting ${many} for a bulk replay, against addBulk`, 'ms', timesOf('replayCount'), peer, [
      'at most',
      0.25,
    ]),
    compare(`replaying ${many}, against addBulk`, 'ms', timesOf('replay'), peer),
    compare(`counting ${many} for a bulk cancel, against addBulk`, 'ms', timesOf('cancelCount'), peer),
    compare(`cancelling ${many}, against addBulk`, 'ms', timesOf('cancel'), peer),
  ];
}

/** Alerts cost more, as each is held against what else is known of its job. */
export async function bulk(lab: Lab): Promise<Row[]> {
  return [...(await changing(lab, 'events')), ...(await changing(lab, 'alerts', ['job.failed']))];
}
