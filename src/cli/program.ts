import { Command } from 'commander';
import { runService } from './service.js';

export async function runProgram(commandLine: string[]): Promise<number> {
  const program = new Command('cronengine-notify');
  program
    .command('worker')
    .option('--settings <file>')
    .action(async ({ settings }: { settings?: string }) => {
      await runService(settings, (await import('../worker/worker.js')).startWorker);
    });
  await program.parseAsync(commandLine);
  return Number(process.exitCode ?? 0);
}
