import { STATUS_CODES } from 'node:http';
import type { Socket } from 'node:net';
import type { FastifyReply } from 'fastify';
import { z } from 'zod';
import {
  codeOf,
  NotifyError,
  RateLimitError,
  reasonSchema,
  TooLargeError,
  type ErrorCode,
} from '../base/errors.js';
import { TOO_LARGE } from '../intake/limits.js';
import type { Complain } from '../base/logger.js';
import { answerAndClose, answerEarly, isStillSending } from './early-refusal.js';

export const PROBLEM_TYPE = 'application/problem+json';
const RETRY_AFTER_SECONDS = 5;

export const problemSchema = z.object({
  title: z.string(),
  status: z.int(),
  detail: z.string(),
  code: z.string(),
  retry_after: z.int().optional().describe('With the status 429: the seconds to wait.'),
  reason: reasonSchema
    .optional()
    .describe('The same in the form of a receipt, for the codes that receipts use.'),
});

export type Problem = z.infer<typeof problemSchema>;
type ProblemCode = ErrorCode | 'unauthorized' | 'forbidden';

export function problem(status: number, code: ProblemCode, detail: string): Problem {
  const reason = status < 500 ? reasonSchema.safeParse({ code, message: detail }).data : undefined;
  return { title: STATUS_CODES[status] ?? 'Error', status, detail, code, ...(reason && { reason }) };
}

const STATUSES: Partial<Record<ErrorCode, number>> = {
  invalid_message: 400,
  invalid_channel: 400,
  invalid_request: 400,
  not_found: 404,
  still_pending: 409,
  not_pending: 409,
  in_flight: 409,
  state_changed: 409,
  would_mislead: 409,
  blocked_destination: 422,
  rate_limited: 429,
  backlog_full: 429,
  unavailable: 503,
  wrong_key: 503,
};

// Fastify's own messages repeat parts of the request, which may be credentials.
const REQUEST_FAULTS: Record<string, string> = {
  FST_ERR_CTP_BODY_TOO_LARGE: 'The body is larger than 1 MiB.',
  FST_ERR_CTP_INVALID_MEDIA_TYPE: 'The Content-Type header is malformed. Send application/json.',
  FST_ERR_CTP_INVALID_CONTENT_LENGTH: 'The body is not as long as Content-Length says.',
  FST_ERR_BAD_URL: 'The path is not valid percent-encoded UTF-8. Write a % in an id as %25.',
  FST_ERR_MAX_PARAM_LENGTH: 'The id in the path is too long.',
};

const requestFaultSchema = z.object({ statusCode: z.int().min(400).max(499) });

/** What the caller is told of an error. `invalid` is the route's code for a request that cannot be read. */
export function explain(error: unknown, complain: Complain, invalid: ErrorCode = 'invalid_request'): Problem {
  if (error instanceof NotifyError) {
    const status = error instanceof TooLargeError ? 413 : (STATUSES[error.code] ?? 500);
    if (status >= 500) complain('a request could not be served', error);
    const found = problem(status, error.code, error.message);
    return error instanceof RateLimitError ? { ...found, retry_after: error.waitSeconds } : found;
  }
  const fault = requestFaultSchema.safeParse(error).data;
  if (fault) {
    if (fault.statusCode === 413 && invalid === 'invalid_message')
      return problem(413, invalid, `The body ${TOO_LARGE}`);
    const detail = REQUEST_FAULTS[codeOf(error) ?? ''] ?? 'The request could not be read.';
    return problem(fault.statusCode, invalid, detail);
  }
  complain('a request met an unexpected error', error);
  return problem(500, 'internal_error', "The request failed unexpectedly. See the admin server's log.");
}

export function sendProblem(reply: FastifyReply, found: Problem): FastifyReply {
  if (found.status === 503 || found.status === 429)
    reply.header('retry-after', found.retry_after ?? RETRY_AFTER_SECONDS);
  reply.status(found.status).type(`${PROBLEM_TYPE}; charset=utf-8`);
  return isStillSending(reply.request.raw) ? answerEarly(reply, JSON.stringify(found)) : reply.send(found);
}

const UNPARSED: Record<string, Problem> = {
  HPE_HEADER_OVERFLOW: problem(431, 'invalid_request', 'The path and headers are too long.'),
  ERR_HTTP_REQUEST_TIMEOUT: problem(408, 'invalid_request', 'The request did not arrive in time.'),
};

/** For what Node's HTTP parser refuses, where there is no reply object. */
export function refuseConnection(error: Error, socket: Socket): void {
  const isMalformed = codeOf(error)?.startsWith('HPE_') === true;
  // The parser complains again of each piece that is drained.
  if (isMalformed && socket.writableEnded) return;
  const found =
    UNPARSED[codeOf(error) ?? ''] ??
    problem(
      400,
      'invalid_request',
      'The request is not valid HTTP. Percent-encode ids in the path and query.',
    );
  const body = JSON.stringify(found);
  const head = [
    `HTTP/1.1 ${found.status} ${found.title}`,
    `Content-Type: ${PROBLEM_TYPE}`,
    `Content-Length: ${Buffer.byteLength(body)}`,
    'Connection: close',
  ];
  const answer = `${head.join('\r\n')}\r\n\r\n${body}`;
  if (socket.writable) answerAndClose(socket, answer);
  // A request that was only slow must not be carried out after its refusal.
  if (!isMalformed) socket.destroy();
}
