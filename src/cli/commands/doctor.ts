import { counted } from '../../base/text.js';
import type { Diagnosis } from '../../operations/doctor.js';
import { defineTask, environmentOf } from '../define.js';
import { FAILED } from '../output/failure.js';
import { printResult, type OutputOptions } from '../output/print.js';
import { table } from '../output/table.js';

function describeDiagnosis({ ok, findings }: Diagnosis): string[] {
  const rows = findings.flatMap(({ check, ok, message, fix }) => [
    [ok ? 'ok' : 'PROBLEM', check, message],
    ...(fix === null ? [] : [['', '', `Fix: ${fix}`]]),
  ]);
  const problems = findings.filter((finding) => !finding.ok).length;
  return [...table(rows), '', ok ? 'No problems found.' : `${counted(problems, 'problem')} found.`];
}

export const doctor = defineTask(
  'doctor',
  'check the settings, Redis and the workers, and say how to fix what is wrong',
  ['$0 doctor --settings .env', '$0 doctor --json'],
).action(async (options: OutputOptions) => {
  const { diagnose } = await import('../../operations/doctor.js');
  const diagnosis = await diagnose(await environmentOf(doctor));
  if (!diagnosis.ok) process.exitCode = FAILED;
  await printResult(options, diagnosis, describeDiagnosis);
});
