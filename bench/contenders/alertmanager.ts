import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { freePort } from '../../test/support/ports.js';
import type { Contender } from '../harness/drain.js';
import type { Lab } from '../harness/lab.js';
import { ALERTMANAGER } from '../harness/machine.js';
import { partsOf, type Notification } from '../harness/workload.js';

function alertOf({ event }: Notification): object {
  return {
    labels: { alertname: event.type, event: event.id },
    annotations: { summary: event.job.name },
    generatorURL: event.job.history_url,
    endsAt: new Date(Date.now() + 86_400_000).toISOString(),
  };
}

/**
 * One webhook for each alert, to an address, as Alertmanager cannot be given a DNS server. It has no limit on
 * concurrency and no queue to pause, so the alerts are posted at the release and it reads them while it sends.
 * It is slower when they are stored first and held back by group_wait, as it then opens far more connections.
 */
export async function startAlertmanager(lab: Lab): Promise<Contender> {
  const { processes, receiver } = lab;
  const address = `127.0.0.1:${await freePort()}`;
  const configuration = join(processes.directory, 'alertmanager.yml');
  const webhook = {
    url: `https://127.0.0.1:${receiver.port}/hooks`,
    send_resolved: false,
    http_config: { tls_config: { ca_file: receiver.certificatePath } },
  };
  writeFileSync(
    configuration,
    stringify({
      route: {
        receiver: 'webhook',
        group_by: ['event'],
        group_wait: '0s',
        group_interval: '1h',
      },
      receivers: [{ name: 'webhook', webhook_configs: [webhook] }],
    }),
  );
  const child = processes.start('Alertmanager', [
    ALERTMANAGER,
    `--config.file=${configuration}`,
    `--storage.path=${join(processes.directory, 'alertmanager')}`,
    `--web.listen-address=${address}`,
    '--cluster.listen-address=',
  ]);
  await processes.until('Alertmanager to start', async () => {
    return (await fetch(`http://${address}/-/ready`).catch(() => undefined))?.ok === true;
  });
  let bodies: string[] = [];

  return {
    workers: [child],
    fill({ notifications }) {
      bodies = partsOf(notifications).map((part) => JSON.stringify(part.map(alertOf)));
      return Promise.resolve();
    },
    async release() {
      const headers = { 'Content-Type': 'application/json' };
      for (const body of bodies) {
        const response = await fetch(`http://${address}/api/v2/alerts`, { method: 'POST', headers, body });
        const answer = await response.text();
        if (!response.ok) throw new Error(`Alertmanager refused the alerts: ${answer}`);
      }
    },
    finished: () => receiver.arrivals(),
  };
}
