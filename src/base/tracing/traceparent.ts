// A later version may add fields, and the first four keep their meaning.
const FORM = /^(?!ff|00.{54})[\da-f]{2}(-(?!0{32})[\da-f]{32}-(?!0{16})[\da-f]{16}-[\da-f]{2})(?:-|$)/;

/** A W3C trace context in the 55 characters of version 00, or nothing for any other value. */
export function readTraceparent(value: unknown): string | undefined {
  const fields = typeof value === 'string' ? FORM.exec(value.trim())?.[1] : undefined;
  return fields === undefined ? undefined : `00${fields}`;
}

/** The trace context that a message names, however wrong the rest of it is. */
export function traceparentIn(message: unknown): string | undefined {
  const isNamed = typeof message === 'object' && message !== null && 'traceparent' in message;
  return isNamed ? readTraceparent(message.traceparent) : undefined;
}

export const traceIdOf = (traceparent: string | undefined): string | undefined => traceparent?.slice(3, 35);

export function spanContextOf(traceparent: string): { traceId: string; spanId: string; traceFlags: number } {
  const traceFlags = parseInt(traceparent.slice(53), 16);
  return { traceId: traceparent.slice(3, 35), spanId: traceparent.slice(36, 52), traceFlags };
}
