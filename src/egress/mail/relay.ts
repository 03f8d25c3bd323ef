import { unescape } from 'node:querystring';
import { createTransport } from 'nodemailer';
import { within } from '../../runtime/deadline.js';
import { parseMailbox } from '../../runtime/mailbox.js';
import type { Settings } from '../../runtime/settings.js';
import { Breaker } from '../breaker.js';
import { shortOf, type Failure } from '../failure.js';
import type { Sent, Transport } from '../transport.js';
import { relayFailure, replyIn } from './errors.js';
import type { Mail, Reply } from './mail.js';
import { mailOptions, poolOptions } from './options.js';
import { Turns } from './turns.js';

const MOST_CONNECTIONS = 8;
// Of a worker's slots, which is all that a relay that hangs can hold.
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
  const from = parseMailbox(emailFrom);
  if (smtpUrl === undefined || from === undefined)
    return { outage: () => UNSET, send: () => Promise.resolve(UNSET), close: () => undefined };

  const url = new URL(smtpUrl);
  const password = unescape(url.password);
  const connections = Math.min(MOST_CONNECTIONS, Math.ceil(concurrency * LARGEST_SHARE));
  const pool = createTransport(poolOptions(url, { connections, timeoutMs }, extraAuthority));
  const turns = new Turns(connections, Math.min(LONGEST_WAIT_MS, timeoutMs / 2));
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

  function trip(failure: Failure): Failure {
    breaker.trip(failure);
    return failure;
  }

  const send = async (mail: Mail): Promise<Sent<'mail'>> => {
    const signal = AbortSignal.timeout(timeoutMs);
    if (!(await turns.take())) return BUSY;
    try {
      const outage = breaker.failure();
      if (outage !== undefined) return outage;
      const { response: body } = await pool.sendMail({ ...mailOptions(mail, from), signal });
      return answered({ status: parseInt(body) || 250, body, isCut: false, isAboutRecipient: false });
    } catch (error) {
      const reply = replyIn(error);
      return reply ? answered(reply) : trip(signal.aborted ? LATE : relayFailure(error));
    } finally {
      turns.giveBack();
    }
  };

  return {
    outage: () => breaker.failure(),
    send,
    close: () => {
      pool.close();
    },
  };
}
