import { codeOf, messageOf, NotifyError } from '../../base/errors.js';
import { printLines, write } from './print.js';
import { toJson } from './text.js';

export const FAILED = 1;
export const MISUSED = 2;

export function wrongUsage(message: string): NotifyError {
  return new NotifyError('invalid_request', message);
}

export function exitCodeOf(error: unknown): number {
  return ['invalid_request', 'invalid_settings'].includes(codeOf(error) ?? '') ? MISUSED : FAILED;
}

export function describeFailure(error: unknown): { code: string; message: string } {
  return { code: error instanceof NotifyError ? error.code : 'internal_error', message: messageOf(error) };
}

export function printFailure(error: unknown, isJson: boolean): Promise<void> {
  const failure = describeFailure(error);
  if (isJson) return write(`${toJson({ error: failure })}\n`);
  const text = `error: ${failure.message}`;
  // Only this message is a list, and it holds nobody's text.
  return printLines(failure.code === 'invalid_settings' ? text.split('\n') : [text], process.stderr);
}
