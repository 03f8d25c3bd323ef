import { createHmac, timingSafeEqual } from 'node:crypto';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { z } from 'zod';
import { jsonText } from '../../redis/script.js';
import { shorten } from '../../base/text.js';
import { CONSOLE_PATH } from '../access.js';

const COOKIE = 'console_result';
const PATTERN = new RegExp(String.raw`(?:^|; *)${COOKIE}=([\w-]+)\.([\w-]{43})(?:;|$)`);
// A browser drops a cookie of more than 4 kB.
const LONGEST_TEXT = 450;

export const resultSchema = z.object({ tone: z.enum(['good', 'warning', 'bad']), text: z.string() });

/** What came of an action. */
export type Result = z.infer<typeof resultSchema>;

export interface Results {
  /** Sends the browser to a page, which says the result once. */
  showOn(reply: FastifyReply, path: string, result: Result): FastifyReply;
  take(request: FastifyRequest, reply: FastifyReply): Result | undefined;
}

/** A result travels in a cookie, so that no link can forge one, and is signed, as other ports share a host's cookies. */
export function createResults(tokens: string[]): Results {
  // With the page, so that another tab does not take it.
  function sign(token: string, path: string, payload: string): string {
    const { pathname, searchParams } = new URL(path, 'http://console');
    const signed = [COOKIE, pathname, searchParams.toString(), payload].join('\n');
    return createHmac('sha256', token).update(signed).digest('base64url');
  }

  function setCookie(reply: FastifyReply, value: string, seconds: number): FastifyReply {
    const attributes = `Path=${CONSOLE_PATH}; Max-Age=${seconds}; HttpOnly; SameSite=Strict`;
    return reply.header('set-cookie', `${COOKIE}=${value}; ${attributes}`);
  }

  return {
    showOn(reply, path, { tone, text }) {
      const payload = Buffer.from(JSON.stringify({ tone, text: shorten(text, LONGEST_TEXT) })).toString(
        'base64url',
      );
      return setCookie(reply, `${payload}.${sign(tokens[0] ?? '', path, payload)}`, 30).redirect(path, 303);
    },

    take({ headers, url }, reply) {
      const [, payload, signature = ''] = PATTERN.exec(headers.cookie ?? '') ?? [];
      if (payload === undefined) return undefined;
      const isSignedWith = (token: string): boolean =>
        timingSafeEqual(Buffer.from(sign(token, url, payload)), Buffer.from(signature));
      if (!tokens.some(isSignedWith)) return undefined;
      setCookie(reply, '', 0);
      return jsonText(resultSchema).safeParse(Buffer.from(payload, 'base64url').toString()).data;
    },
  };
}
