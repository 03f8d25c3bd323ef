import { unescape } from 'node:querystring';

export interface OutboundRequest {
  url: URL;
  headers: Readonly<Record<string, string>>;
  body: string;
}

export interface InboundResponse {
  status: number;
  /** Names are in lower case. */
  headers: Readonly<Record<string, string | string[] | undefined>>;
  /** The start of the body. */
  body: string;
  /** Whether `body` stops short of what was sent. */
  isCut: boolean;
}

export function basicCredentials({ username, password }: URL): string | undefined {
  if (username === '' && password === '') return undefined;
  return Buffer.from(`${unescape(username)}:${unescape(password)}`).toString('base64');
}

export function withoutLogin(url: string): string {
  const { origin, pathname, search } = new URL(url);
  return origin + pathname + search;
}
