import type { Plan } from './run.js';

const usual = { channels: 200, cronJobs: 1000, failureRate: 0.01, timeoutMs: 2000, sparesOne: true };

/** What the soak runs. `kinds` are the faults that each draws on. */
export const scenarios = {
  faults: {
    ...usual,
    kinds: [
      'worker frozen',
      'worker killed',
      'Redis killed',
      'receivers reset',
      'connections cut',
      'DNS down',
      'Redis full',
      'receivers hang',
      'worker terminated',
      'receivers flap',
      'connections silent',
    ],
  },
  failover: { ...usual, kinds: ['primary demoted', 'primary killed'] },
  // With the default timeout, as an answer that comes after it is a duplicate that no restart caused.
  rolling: { ...usual, timeoutMs: 10_000, sparesOne: false, kinds: ['worker terminated'] },
} satisfies Record<string, Partial<Plan> & { kinds: string[] }>;
