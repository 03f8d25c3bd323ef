import type { Command } from 'commander';
import type { TenantQuery } from '../../operations/requests.js';
import type { TenantOperations } from '../../operations/tenants.js';
import type { Tenant } from '../../store/tenants/tenants.js';
import { defineCommand, defineTask, single, withNotifier } from '../define.js';
import { filters } from '../filters.js';
import { printResult, type OutputOptions } from '../output/print.js';
import { fields } from '../output/table.js';
import { describePage } from '../output/views.js';

const DEFAULT = 'default';

const sizeOf = ({ bytes }: Tenant): string => `${(bytes / 1000).toLocaleString('en')} kB`;

function describeTenant(tenant: Tenant): string[] {
  const { id, status, channels, pending, concurrency, suspended_since, muted_until } = tenant;
  return fields({
    Tenant: id,
    Status: status,
    'Suspended since': suspended_since ?? undefined,
    Channels: channels,
    Pending: pending,
    Memory: sizeOf(tenant),
    Concurrency: concurrency ?? DEFAULT,
    'Muted until': muted_until ?? undefined,
  });
}

const list = defineTask('list', 'list tenants, newest first', [
  '$0 tenants list',
  '$0 tenants list --sort backlog',
])
  .addOption(single('--sort <order>', 'newest, backlog for the most pending, or bytes for the most memory'))
  .addOption(filters.limit())
  .addOption(filters.cursor())
  .action(async ({ json, ...query }: OutputOptions & TenantQuery) => {
    const page = await withNotifier(list, (notifier) => notifier.tenants.list(query));
    await printResult({ json }, page, () =>
      describePage(page, 'tenants', {
        ID: ({ id }) => id,
        STATUS: ({ status }) => status,
        CHANNELS: ({ channels }) => channels,
        PENDING: ({ pending }) => pending,
        MEMORY: sizeOf,
        CONCURRENCY: ({ concurrency }) => concurrency ?? DEFAULT,
      }),
    );
  });

type Options = OutputOptions & { concurrency?: string };

function onOneTenant<Result>(
  [name, description, example = '']: [string, string, string?],
  work: (operations: TenantOperations, id: string, options: Options) => Promise<Result>,
  describe: (result: Result) => string[],
): Command {
  return defineTask(name, description, [`$0 tenants ${name} acme ${example}`.trim()])
    .argument('<id>', "the tenant's id")
    .action(async (id: string, options: Options, command: Command) => {
      const result = await withNotifier(command, (notifier) => work(notifier.tenants, id, options));
      await printResult(options, result, describe);
    });
}

const commands = [
  list,
  onOneTenant(['show', 'show a tenant'], (all, id) => all.get(id), describeTenant),
  onOneTenant(
    ['update', 'give a tenant its own limit on attempts in flight', '--concurrency 64'],
    (all, id, { concurrency }) =>
      all.update(id, { concurrency: concurrency === DEFAULT ? null : concurrency }),
    describeTenant,
  ).addOption(
    single('--concurrency <count>', `a number, or ${DEFAULT} for the setting`).makeOptionMandatory(),
  ),
  onOneTenant(
    ['suspend', "fail a tenant's deliveries without a request; they can be replayed later"],
    (all, id) => all.suspend(id),
    describeTenant,
  ),
  onOneTenant(
    ['resume', 'let a suspended tenant receive again'],
    (all, id) => all.resume(id),
    describeTenant,
  ),
  onOneTenant(
    ['erase', 'remove all that is stored for a tenant, for good'],
    (all, id) => all.erase(id).then(() => ({ id, erased: true })),
    ({ id }) => [`Erased tenant ${id}.`],
  ),
];

export const tenants = defineCommand('tenants', "manage the scheduler's customers", [
  '$0 tenants list --sort backlog',
  '$0 tenants suspend acme',
]);
for (const command of commands) tenants.addCommand(command);
