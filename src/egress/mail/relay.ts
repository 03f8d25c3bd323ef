import { unescape } from 'node:querystring';
import { createTransport } from 'nodemailer';
import { readMailbox } from '../../base/mailbox.js';
import type { Settings } from '../../base/settings.js';
import { shortOf, type Failure } from '../failure.js';
import { OutageGate } from '../outage-gate.js';
import type { Sent, Transport } from '../transport.js';
import { failureIn, replyIn, type Step } from './errors.js';
import type { Mail, Reply } from './mail.js';
import { confirmationMs, mailOptions, poolOptions } from './options.js';

// The dispatcher starts few mails at once, so only a relay that stalls for many tenants gets near these.
const MOST_CONNECTIONS = 64;
const CONNECTIONS_PER_SLOT = 4;

type RelaySettings = Pick<Settings, 'smtpUrl' | 'emailFrom' | 'concurrency' | 'timeoutMs'>;

export interface Relay extends Transport<'mail'> {
  close(): void;
}

/** The deployment's mail relay. It is the operator's own server, so the destination policy does not apply. */
export function createRelay(settings: RelaySettings, extraAuthority?: string): Relay {
  const { smtpUrl, emailFrom = '', concurrency, timeoutMs } = settings;
  const from = readMailbox(emailFrom);
  if (smtpUrl === undefined || 'problem' in from)
    return { send: () => Promise.resolve(shortOf('mail_settings')), close: () => undefined };

  const url = new URL(smtpUrl);
  const password = unescape(url.password);
  const connections = Math.min(MOST_CONNECTIONS, concurrency * CONNECTIONS_PER_SLOT);
  const pool = createTransport({
    ...poolOptions(url, { connections, timeoutMs }, extraAuthority),
    // In a container it would be [127.0.0.1], at which Google's relay hangs up.
    name: from.domain,
  });
  const gate = new OutageGate();
  const underWay = new Map<unknown, (step: Step) => void>();
  // The first mail of a burst logs in alone, so that a wrong password is one failed login.
  let firstLogin: Promise<Failure | undefined> | undefined;

  // nodemailer opens a mail's stream once it is logged in, and reads it once the relay has taken the recipient.
  pool.use('stream', ({ data, message }, done) => {
    message.processFunc((stream) => {
      underWay.get(data.signal)?.('offered');
      return stream.once('end', () => underWay.get(data.signal)?.('sent'));
    });
    done();
  });

  function answered(reply: Reply): Sent<'mail'> {
    // Customers read the reply.
    const body = password === '' ? reply.body : reply.body.replaceAll(password, '[hidden]');
    return { address: null, response: { ...reply, body } };
  }

  const send = async (mail: Mail): Promise<Sent<'mail'>> => {
    if (underWay.size >= connections) return shortOf('mail_relay', 'every connection is busy');
    const deadline = new AbortController();
    const { signal } = deadline;
    const giveUp = deadline.abort.bind(deadline);
    let timer = setTimeout(giveUp, timeoutMs);
    let reached: Step = 'connecting';
    let tellOthers: ((failure?: Failure) => void) | undefined;
    if (underWay.size === 0) firstLogin = new Promise((resolve) => (tellOthers = resolve));
    underWay.set(signal, (step) => {
      reached = step;
      gate.open();
      tellOthers?.();
      if (step !== 'sent') return;
      clearTimeout(timer);
      timer = setTimeout(giveUp, confirmationMs(timeoutMs));
    });
    try {
      const shutOut = tellOthers ? undefined : await firstLogin;
      if (shutOut) return shutOut;
      const { response: body } = await pool.sendMail({ ...mailOptions(mail, from), signal });
      return answered({ status: parseInt(body), body, isCut: false, isAboutRecipient: false });
    } catch (error) {
      const reply = replyIn(error);
      if (reply) return answered(reply);
      const failure = failureIn(error, reached, signal.aborted);
      if (failure.shortage && !failure.extent) gate.close(failure);
      else gate.open();
      tellOthers?.(failure);
      return failure;
    } finally {
      clearTimeout(timer);
      underWay.delete(signal);
    }
  };

  return {
    outage: () => gate.check(),
    send,
    close: () => {
      pool.close({ force: true });
    },
  };
}
