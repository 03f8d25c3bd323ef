import { z } from 'zod';
import { describeShortage, shortages, type Shortage } from '../egress/shortage.js';
import type { Store } from '../redis/connection.js';
import { defineScript, luaList } from '../redis/script.js';

/** How long `doctor` goes on reporting a shortage after a worker last met it. */
export const SHORTAGE_KEPT_MS = 60_000;

const FIXES: Readonly<Record<Shortage, string>> = {
  descriptors: "Raise the workers' limit on open files (ulimit -n), or the machine's fs.file-max.",
  local_ports: 'Widen net.ipv4.ip_local_port_range, or spread the workers over more addresses.',
  socket_memory: "Give the workers' machine more memory, or lower NOTIFY_CONCURRENCY.",
  resolver: 'Mend the resolver or the way to it, or name another in NOTIFY_DNS_SERVERS.',
  proxy: 'Mend the proxy or the way to it, or correct the host and port in NOTIFY_PROXY_URL.',
  proxy_login: "Correct the user and password in NOTIFY_PROXY_URL, or the proxy's access rules.",
  proxy_full: "Raise the proxy's limits on tunnels and requests, or lower NOTIFY_CONCURRENCY.",
  mail_settings: 'Give every worker NOTIFY_SMTP_URL and NOTIFY_EMAIL_FROM.',
  mail_relay:
    "Mend the relay, its certificate or the way to it, or correct NOTIFY_SMTP_URL. The workers' logs have the error's code.",
  mail_login:
    'Correct the user and password in NOTIFY_SMTP_URL, or have the relay take mail from NOTIFY_EMAIL_FROM to any address.',
  mail_account:
    "The workers' logs have the relay's reply. If it is about the account, mend that, or set NOTIFY_EMAIL_PER_MINUTE to what it allows.",
  provider_limit:
    "The workers' logs name the provider. Wait for the limit to end, or send from another address with NOTIFY_PROXY_URL.",
};

const recentShortagesScript = defineScript<{ keptMs: number }, Shortage[]>(
  'operations/recent-shortages',
  luaList(z.enum(shortages)),
);

/** What has lately kept workers from sending, and each fix. */
export async function readShortages(
  store: Store,
): Promise<{ shortage: Shortage; problem: string; fix: string }[]> {
  return (await recentShortagesScript(store, { keptMs: SHORTAGE_KEPT_MS })).map((shortage) => ({
    shortage,
    problem: `A worker has postponed deliveries lately (${shortage}). ${describeShortage(shortage)}`,
    fix: FIXES[shortage],
  }));
}
