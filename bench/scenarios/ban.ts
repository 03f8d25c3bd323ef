import { setTimeout as sleep } from 'node:timers/promises';
import { createCertificate } from '../../test/support/certificates.js';
import { sampleEvent } from '../../test/support/events.js';
import { startDiscord } from '../../test/support/stand-ins/discord.js';
import { openService } from '../contenders/service.js';
import type { Scenario } from '../harness/lab.js';
import { figureOf } from '../harness/statistics.js';
import { partsOf } from '../harness/workload.js';

const BAN_AT = 10_000;
const BAN_WINDOW_S = 600;
// A little more than a Discord webhook's pace.
const ALERT_EVERY_MS = 2500;
const RATE_OVER_S = 20;
// The dispatcher slows down from here. A rate taken across this point would project the first rush over ten minutes.
const SLOWED_FROM = BAN_AT / 10;

/** Half are spread over 1,000 tenants. The rest, like the working one, have none: only its success sets it apart. */
function deletedWebhooksFor(seconds: number): Scenario {
  return async (lab) => {
    const certificate = await createCertificate(['discord.com']);
    const discord = await startDiscord(certificate);
    lab.onEnd(discord.stop);
    const { notifier } = await openService(lab, []);
    for (let count = 0; count < 2; count++)
      await lab.processes.startProgram(
        'chat-worker',
        [String(discord.port), certificate.cert],
        lab.environment,
      );

    const working = discord.createChannel();
    async function tellWorking(): Promise<number> {
      const [sentAt, before] = [Date.now(), discord.acceptedBy(working.target).length];
      await notifier.enqueue({ event: sampleEvent(), channels: [{ id: 'working', ...working.definition }] });
      await lab.processes.until(
        'the working webhook',
        () => discord.acceptedBy(working.target).length > before,
      );
      const tookMs = (discord.acceptedBy(working.target).at(-1)?.at ?? NaN) - sentAt;
      await sleep(ALERT_EVERY_MS);
      return tookMs;
    }
    await tellWorking();

    const messages = Array.from({ length: lab.scaled(20_000) }, (_, id) => {
      const { definition, target } = discord.createChannel();
      discord.script(target, discord.answers.gone, Infinity);
      return {
        tenant: id % 2 === 0 ? null : id % 2000,
        event: sampleEvent({ job: { id } }),
        channels: [{ id, ...definition }],
      };
    });
    const startedAt = Date.now();
    for (const part of partsOf(messages)) await notifier.enqueue(part);
    const waits: number[] = [];
    let most = 0;
    let endsAt = startedAt + lab.scaled(seconds) * 1000;
    while (Date.now() < endsAt) {
      const isRushing = most < lab.scaled(SLOWED_FROM);
      waits.push(await tellWorking());
      most = Math.max(most, discord.invalidRequests());
      if (isRushing) endsAt = Math.max(endsAt, Date.now() + lab.scaled(RATE_OVER_S) * 1000);
    }

    const endedAt = Date.now();
    const lately = discord.requests.filter(
      ({ at, status }) => status !== 200 && at > endedAt - RATE_OVER_S * 1000,
    );
    const secondsLeft = Math.max(0, BAN_WINDOW_S - (endedAt - startedAt) / 1000);
    const projected = most + (lately.length / RATE_OVER_S) * secondsLeft;
    const how = secondsLeft > 0 ? `, projected from ${Math.round((endedAt - startedAt) / 1000)} s` : '';
    return [
      {
        measure: `invalid requests in ten minutes to 20,000 deleted Discord webhooks${how}`,
        unit: '',
        ours: figureOf([discord.hasBanned() ? Infinity : projected]),
        target: ['under', BAN_AT],
      },
      {
        measure: 'the most requests in a second',
        unit: '',
        ours: figureOf([discord.mostInOneSecond()]),
        target: ['at most', 50],
      },
      {
        measure: 'the longest wait of a working webhook beside them',
        unit: 'ms',
        ours: { ...figureOf(waits), value: Math.max(...waits) },
        target: ['under', 5000],
      },
    ];
  };
}

export const deletedWebhooks = deletedWebhooksFor(50);
export const deletedWebhooksInFull = deletedWebhooksFor(720);
