import { z } from 'zod';
import type { InboundResponse } from '../../egress/http.js';
import { describeAnswer, lenient, readJson, unacknowledged } from '../chat/answer.js';
import type { Outcome } from '../provider.js';
import { interpretStatus } from '../status.js';

const answerSchema = z.object({
  error: z.object({ code: lenient(z.string()), message: lenient(z.string()) }),
});

function remedyFor(status: number, code: string | undefined): string | undefined {
  if (code === 'WorkflowTriggerIsNotEnabled') return 'Turn the workflow on, or create a new one.';
  return status === 401 || status === 404 ? "Give the channel the workflow's current link." : undefined;
}

export function interpretTeams(response: InboundResponse, now: number): Outcome {
  const { error } = readJson(answerSchema, response.body) ?? {};
  const message = describeAnswer('Teams', response, error?.message);
  const outcome = interpretStatus(response, now, message);
  // A workflow with a Response step chooses its own status.
  const hasStarted = response.status === 202 || 'x-ms-workflow-run-id' in response.headers;
  if (outcome.kind === 'delivered' && !hasStarted) return unacknowledged('Teams', response);
  const remedy = outcome.kind === 'failed' ? remedyFor(response.status, error?.code) : undefined;
  return remedy === undefined ? outcome : { kind: 'gone', message: `${message} ${remedy}` };
}
