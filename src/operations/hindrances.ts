import { MEMORY_SHARES } from '../intake/headroom.js';
import { readRedisInfo } from '../redis/info.js';
import type { Store } from '../redis/connection.js';
import { readShortages } from './shortages.js';

export interface Hindrance {
  words: string;
  /** A provider's limit may be that of one customer's own server. */
  isOurs: boolean;
}

/** What stops messages on our own side while no delivery fails and no queue grows old, each with its fix. */
export async function readHindrances(store: Store): Promise<Hindrance[]> {
  const [shortages, { usedBytes = 0, maxBytes = 0 }] = await Promise.all([
    readShortages(store),
    readRedisInfo(store),
  ]);
  const hindrances = shortages.map(({ shortage, problem, fix }) => ({
    words: `${problem} ${fix}`,
    isOurs: shortage !== 'provider_limit',
  }));
  if (maxBytes > 0 && usedBytes > maxBytes * MEMORY_SHARES.shared) {
    const refused = usedBytes > maxBytes * MEMORY_SHARES.producer ? 'new messages' : 'every-run events';
    const percent = Math.floor((100 * usedBytes) / maxBytes);
    hindrances.push({
      words: `Redis has reached ${percent}% of its maxmemory, so ${refused} are refused. Raise the limit, or see who holds most with \`tenants list --sort bytes\`.`,
      isOurs: true,
    });
  }
  return hindrances;
}
