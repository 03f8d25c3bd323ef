import { unescape } from 'node:querystring';
import { hasAtSignPastHost, UNESCAPED_PASSWORD } from './url-password.js';

// clients/php/NotifyClient.php reads a URL by the same rules, and test/base/redis-url.test.ts holds both to them.

const FORM = 'redis://user:password@host:6379/0, or rediss:// for TLS';

interface RedisAddress {
  host: string;
  port: number;
  isSecure: boolean;
  database: number;
  login: { username?: string; password?: string };
}

/** A part that was ignored could send data to another database, so there is none. */
export function problemOfRedisUrl(text: string): string | undefined {
  if (hasAtSignPastHost(text)) return UNESCAPED_PASSWORD;
  const url = /\p{Cc}/u.test(text) ? null : URL.parse(text);
  if (url === null || !/^rediss?:$/.test(url.protocol) || url.host === '' || url.port === '0')
    return `must look like ${FORM}`;
  if (url.search + url.hash !== '') return `takes no options after a ? or #; write it as ${FORM}`;
  return /^\/?\d*$/.test(url.pathname)
    ? undefined
    : `takes only a database's number after the port, as in ${FORM}`;
}

export function readRedisUrl(text: string): RedisAddress {
  const url = new URL(text);
  // With no colon, what stands before the @ is the password, as redis-cli reads it.
  const [username, password] = /\/\/.*:.*@/.test(text) ? [url.username, url.password] : ['', url.username];
  return {
    host: url.hostname.replace(/^\[|\]$/g, ''),
    port: Number(url.port || 6379),
    isSecure: url.protocol === 'rediss:',
    database: Number(url.pathname.slice(1)),
    login: {
      ...(username !== '' && { username: unescape(username) }),
      ...(password !== '' && { password: unescape(password) }),
    },
  };
}
