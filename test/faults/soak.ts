import { Command, InvalidArgumentError, Option } from 'commander';
import { createRandom } from './harness/random.js';
import { runFaults } from './harness/run.js';
import { scenarios } from './harness/scenarios.js';

function whole(text: string) {
  if (!/^[1-9]\d*$/.test(text))
    throw new InvalidArgumentError('It must be a whole number above 0, in digits alone.');
  return Number(text);
}

const { scenario, seed, deliveries, faults, rate, tls } = new Command('npm run soak --')
  .description('Runs real workers under load and faults, and checks that no delivery is lost.')
  .addOption(
    new Option('--scenario <name>', 'every fault on one Redis, Sentinel failovers, or SIGTERM alone')
      .choices(Object.keys(scenarios))
      .default('faults'),
  )
  .option('--seed <number>', 'fixes the messages and the order and length of the faults', whole, 1)
  .option('--deliveries <number>', 'at least this many', whole, 100_000)
  .option('--faults <number>', 'how many', whole, 33)
  .option('--rate <number>', 'deliveries offered a second', whole, 400)
  .option('--tls', 'has the Sentinels and their servers speak TLS', false)
  .parse()
  .opts<
    { scenario: keyof typeof scenarios; tls: boolean } & Record<
      'seed' | 'deliveries' | 'faults' | 'rate',
      number
    >
  >();

const { kinds, ...shape } = scenarios[scenario];
const random = createRandom(seed, 'faults');
// In rounds, so that every kind comes equally often.
const rounds = Array.from({ length: Math.ceil(faults / kinds.length) }, () => random.shuffle(kinds));

const { violations, memory, errors, ...figures } = await runFaults({
  ...{ ...shape, seed, deliveries },
  perSecond: rate,
  faults: rounds.flat().slice(0, faults),
  settleMs: 180_000,
  tidyMs: 60_000,
  hasTls: tls,
  log: console.log,
});
if (scenario === 'rolling' && figures.duplicates > 0) violations.push('a rolling restart made duplicates');

console.log('Errors that workers logged:', errors);
if (memory.length > 0) console.table(memory);
console.log({ scenario, seed, faults, ...figures, violations: violations.length });
for (const violation of violations.slice(0, 50)) console.log(violation);
process.exitCode = violations.length === 0 ? 0 : 1;
