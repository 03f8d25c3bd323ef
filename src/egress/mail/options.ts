import { unescape } from 'node:querystring';
import type { SendMailOptions, SMTPPoolOptions } from 'nodemailer';
import type { Mailbox } from '../../base/mailbox.js';
import { parseAddress } from '../../base/network-syntax.js';
import { hostOf } from '../policy.js';
import { createTrust } from '../trust.js';
import type { Mail } from './mail.js';

const IDLE_MS = 30_000;
// RFC 5321, 4.5.3.2.6.
const LONGEST_CONFIRMATION_MS = 600_000;

/** How long a relay that has the whole mail may take to say so. A mail that is given up then may arrive twice. */
export const confirmationMs = (timeoutMs: number): number =>
  Math.min(10 * timeoutMs, LONGEST_CONFIRMATION_MS);

interface PoolLimits {
  connections: number;
  timeoutMs: number;
}

/** Built part by part: given the URL, nodemailer would take options from it. */
export function poolOptions(
  url: URL,
  { connections, timeoutMs }: PoolLimits,
  extraAuthority?: string,
): SMTPPoolOptions & { pool: true } {
  const host = hostOf(url).toLowerCase();
  // Port 465 begins with TLS, whatever the scheme says. Without it, each side would wait for the other.
  const secure = url.port === '465' || url.protocol === 'smtps:';
  const isLoopback = host === 'localhost' || parseAddress(host)?.range() === 'loopback';
  return {
    pool: true,
    host,
    port: Number(url.port || (secure ? 465 : 587)),
    secure,
    requireTLS: !secure && !isLoopback,
    // A mail server on the same machine seldom has a certificate that could be verified, and needs none.
    ignoreTLS: !secure && isLoopback,
    // Said outright, or NODE_TLS_REJECT_UNAUTHORIZED=0 would turn the check off.
    tls: { rejectUnauthorized: true, secureContext: createTrust(extraAuthority) },
    ...(url.username !== '' && { auth: { user: unescape(url.username), pass: unescape(url.password) } }),
    maxConnections: connections,
    // Only for a kept connection that the relay closed before it had the mail.
    maxRequeues: 1,
    idleTimeout: IDLE_MS,
    dnsTimeout: timeoutMs,
    connectionTimeout: timeoutMs,
    greetingTimeout: timeoutMs,
    socketTimeout: confirmationMs(timeoutMs) + IDLE_MS,
    disableFileAccess: true,
    disableUrlAccess: true,
  };
}

export function mailOptions(mail: Mail, { name, address, domain }: Mailbox): SendMailOptions {
  const { subject, text, html, inReplyTo, unsubscribeUrl } = mail;
  const messageIdOf = (id: string): string => `<${id}@${domain}>`;
  return {
    from: { name, address },
    // Text would be read as a list.
    to: { name: '', address: mail.to },
    subject,
    text,
    html,
    messageId: messageIdOf(mail.id),
    ...(mail.references.length > 0 && { references: mail.references.map(messageIdOf) }),
    ...(inReplyTo !== undefined && { inReplyTo: messageIdOf(inReplyTo) }),
    headers: {
      'Auto-Submitted': 'auto-generated',
      // For Exchange, which ignores the one above.
      'X-Auto-Response-Suppress': 'All',
      ...(unsubscribeUrl !== undefined && {
        // Prepared, so that it is not folded.
        'List-Unsubscribe': { prepared: true, value: `<${unsubscribeUrl}>` },
        'List-Unsubscribe-Post': 'List-Unsubscribe=One-Click',
      }),
    },
  };
}
