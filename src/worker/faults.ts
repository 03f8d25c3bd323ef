import { types } from 'node:util';
import { NotifyError, RecurringError } from '../base/errors.js';

/**
 * For work that does not touch Redis, where an error that was not thrown on purpose is a bug. Its message may quote
 * a credential, so only its kind and place are kept.
 */
export function asRecurring(error: unknown): NotifyError | RecurringError {
  if (error instanceof NotifyError || error instanceof RecurringError) return error;
  if (!types.isNativeError(error) && !(error instanceof Error))
    return new RecurringError('Something was thrown');
  const frames = error.stack?.split(error.message).at(-1) ?? '';
  const place = /[\w-]+\.[jt]s:\d+/.exec(frames)?.[0];
  return new RecurringError(`${error.name}${place === undefined ? '' : ` at ${place}`}`);
}
