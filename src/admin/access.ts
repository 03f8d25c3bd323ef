import { createHash, timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import type { FastifyInstance, FastifyReply } from 'fastify';
import { html } from './console/html.js';
import { problem, sendProblem, type Problem } from './problem.js';

export const BOARD_PATH = '/board';
export const CONSOLE_PATH = '/console';

const SECURITY_HEADERS = {
  'content-security-policy':
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; object-src 'none'; " +
    "base-uri 'self'; form-action 'none'; frame-ancestors 'none'",
  'x-frame-options': 'DENY',
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'same-origin',
  'cache-control': 'no-store',
};

// The console has no script and no inline style, so its pages may run none.
const CONSOLE_POLICY =
  "default-src 'none'; style-src 'self'; img-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'";

const API_LOGIN = {
  challenge: 'Bearer realm="cronengine-notify"',
  advice: `Send "Authorization: Bearer" and NOTIFY_ADMIN_TOKEN. In a browser, open ${CONSOLE_PATH}.`,
};
const BROWSER_LOGIN = {
  challenge: 'Basic realm="cronengine-notify", charset="UTF-8"',
  advice: 'Log in with any user name, and NOTIFY_ADMIN_TOKEN as the password.',
};

// Digests have one length, so a comparison does not give away a token's.
const digestOf = (token: string): Buffer => createHash('sha256').update(token).digest();

function tokenIn(authorization: string, takesBasic: boolean): string | undefined {
  const [, scheme = '', value = ''] = /^(\w+) +(\S+)$/.exec(authorization) ?? [];
  if (scheme.toLowerCase() === 'bearer') return value;
  if (scheme.toLowerCase() !== 'basic' || !takesBasic) return undefined;
  // A pasted password often brings a space along, and a token holds none.
  return /:(.*)/s.exec(Buffer.from(value, 'base64').toString())?.[1]?.trim();
}

function isCrossSite(headers: IncomingHttpHeaders): boolean {
  const site = headers['sec-fetch-site'];
  if (site !== undefined) return site !== 'same-origin';
  // Browsers leave that header out over plain HTTP. The scheme is not compared, as a proxy may end TLS.
  if (headers.origin === undefined) return false;
  const host = URL.parse(headers.origin)?.host;
  return host === undefined || ![headers.host, headers['x-forwarded-host']].includes(host);
}

/** A person whose browser asked for a page gets one. It stands alone, as the style sheet needs the token too. */
function refuse(reply: FastifyReply, found: Problem, isPage: boolean): FastifyReply {
  if (!isPage || !reply.request.headers.accept?.includes('text/html')) return sendProblem(reply, found);
  const page = html`<!doctype html>
    <html lang="en">
      <meta name="viewport" content="width=device-width, initial-scale=1" />
      <meta name="color-scheme" content="light dark" />
      <title>${found.title} · CronEngine Notify</title>
      <h1>CronEngine Notify</h1>
      <p>${found.detail}</p>
      ${found.status === 401 && html`<p><a href="">Try again</a></p>`}
    </html>`;
  return reply.status(found.status).type('text/html; charset=utf-8').send(String(page));
}

/** Closes every route, known or not, apart from `openPaths`. */
export function guardAccess(app: FastifyInstance, tokens: string[], openPaths: string[]): void {
  const digests = tokens.map(digestOf);

  function isGenuine(token: string): boolean {
    const given = digestOf(token);
    return digests.filter((digest) => timingSafeEqual(digest, given)).length > 0;
  }

  app.addHook('onRequest', async (request, reply) => {
    reply.headers(SECURITY_HEADERS);
    // The matched route decides, however the request spelt its path.
    const route = request.routeOptions.url;
    if (route !== undefined && openPaths.includes(route)) return;

    const path = route ?? request.url;
    const isConsole = path === '/' || path.startsWith(CONSOLE_PATH);
    if (isConsole) reply.header('content-security-policy', CONSOLE_POLICY);

    // A browser resends a Basic login by itself, so only pages take one, and changes only from this server's own.
    const isPage = isConsole || path.startsWith(BOARD_PATH);
    const token = tokenIn(request.headers.authorization ?? '', isPage);
    if (token === undefined || !isGenuine(token)) {
      const { challenge, advice } = isPage ? BROWSER_LOGIN : API_LOGIN;
      const detail = `The token is ${token === undefined ? 'missing' : 'wrong'}. ${advice}`;
      return refuse(
        reply.header('www-authenticate', challenge),
        problem(401, 'unauthorized', detail),
        isPage,
      );
    }
    if (isPage && !['GET', 'HEAD'].includes(request.method) && isCrossSite(request.headers)) {
      return refuse(
        reply,
        problem(403, 'forbidden', "Changes are taken only from this server's own pages."),
        isPage,
      );
    }
  });
}
