import { unescape } from 'node:querystring';
import { LRUCache } from 'lru-cache';
import { createTransport } from 'nodemailer';
import { within } from '../../base/deadline.js';
import { readMailbox } from '../../base/mailbox.js';
import type { Settings } from '../../base/settings.js';
import { Breaker } from '../breaker.js';
import { shortOf } from '../failure.js';
import type { Sent, Transport } from '../transport.js';
import { isShutOut, relayFailure, replyIn } from './errors.js';
import type { Mail, Reply } from './mail.js';
import { mailOptions, poolOptions } from './options.js';
import { Turns } from './turns.js';

const MOST_CONNECTIONS = 8;
// What a relay that hangs can hold of a worker's slots, and a domain that hangs of the connections.
const LARGEST_SHARE = 1 / 4;
const LONGEST_WAIT_MS = 1000;
const LONGEST_PROBE_MS = 15_000;

type RelaySettings = Pick<Settings, 'smtpUrl' | 'emailFrom' | 'concurrency' | 'timeoutMs'>;

export interface Relay extends Transport<'mail'> {
  close(): void;
}

const UNSET = shortOf('mail_settings');
const LATE = shortOf('mail_relay', 'ETIMEDOUT');
const BUSY = shortOf('mail_relay', 'every connection is busy');

/** The deployment's mail relay. It is the operator's own server, so the destination policy does not apply. */
export function createRelay(settings: RelaySettings, extraAuthority?: string): Relay {
  const { smtpUrl, emailFrom = '', concurrency, timeoutMs } = settings;
  const from = readMailbox(emailFrom);
  if (smtpUrl === undefined || 'problem' in from)
    return { outage: () => UNSET, send: () => Promise.resolve(UNSET), close: () => undefined };

  const url = new URL(smtpUrl);
  const password = unescape(url.password);
  const connections = Math.min(MOST_CONNECTIONS, Math.ceil(concurrency * LARGEST_SHARE));
  const pool = createTransport(poolOptions(url, { connections, timeoutMs }, extraAuthority));
  const turns = new Turns(connections, Math.min(LONGEST_WAIT_MS, timeoutMs / 2));
  // A relay may stall over one domain, whose name servers it asks. That must leave connections for the others.
  const lateDomains = new LRUCache<string, true>({ max: 1000, ttl: 60_000 });
  const lateTurns = new Turns(Math.ceil(connections * LARGEST_SHARE), 0);
  const breaker = new Breaker(() =>
    within(
      LONGEST_PROBE_MS,
      pool.verify().then(() => undefined, relayFailure),
      () => LATE,
    ),
  );

  function answered(reply: Reply): Sent<'mail'> {
    // Customers read the reply.
    const body = password === '' ? reply.body : reply.body.replaceAll(password, '[hidden]');
    return { address: null, response: { ...reply, body } };
  }

  const transmit = async (mail: Mail, signal: AbortSignal): Promise<Sent<'mail'>> => {
    try {
      const { response: body } = await pool.sendMail({ ...mailOptions(mail, from), signal });
      return answered({ status: parseInt(body), body, isCut: false, isAboutRecipient: false });
    } catch (error) {
      const reply = replyIn(error);
      if (reply !== undefined) return answered(reply);
      const failure = signal.aborted ? LATE : relayFailure(error);
      if (isShutOut(error)) breaker.trip(failure);
      else breaker.suspect();
      return failure;
    }
  };

  async function send(mail: Mail): Promise<Sent<'mail'>> {
    const signal = AbortSignal.timeout(timeoutMs);
    const domain = mail.to.slice(mail.to.indexOf('@'));
    const inTurn = (): Promise<Sent<'mail'> | undefined> =>
      turns.run(async () => breaker.failure() ?? transmit(mail, signal));
    const sent = await (lateDomains.has(domain) ? lateTurns.run(inTurn) : inTurn());
    if (sent === LATE) lateDomains.set(domain, true);
    else if (sent !== undefined && 'response' in sent) lateDomains.delete(domain);
    return sent ?? BUSY;
  }

  return {
    outage: () => breaker.failure(),
    send,
    close: () => {
      pool.close();
    },
  };
}
