import { describeIssues } from '../../src/contract/issues.js';
import { examples, schemaOf, senderOf } from './chat/channels.js';

/** What is stored for the type's example with these changes. Stored settings must be taken again as they are. */
export function storedOf(type: string, changes: object) {
  const stored = JSON.stringify(senderOf(type, changes).settings);
  const again = JSON.stringify(schemaOf(type).parse(JSON.parse(stored)).settings);
  if (again !== stored) throw new Error(`${stored} became ${again}.`);
  return JSON.parse(stored);
}

/** Why they are refused. It throws if that repeats a credential. */
export function refusalOf(type: string, changes: object) {
  const { error } = schemaOf(type).safeParse({ ...examples[type], ...changes });
  const message = error ? describeIssues(error) : 'accepted';
  if (message.includes('s3cret')) throw new Error(`Repeated: ${message}`);
  return message;
}

export function outcomeOf(type: string, status: number, content: unknown, now = 0) {
  const body = typeof content === 'string' ? content : JSON.stringify(content);
  return senderOf(type).interpret({ status, headers: {}, body, isCut: false }, now);
}
