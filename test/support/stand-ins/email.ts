import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import type { Socket } from 'node:net';
import type { ParsedMail } from 'mailparser';
import type { SMTPServerOptions } from 'smtp-server';
import type { Certificate } from '../certificates.js';
import { listen } from '../ports.js';
import { readMail } from '../read-mail.js';
import type { Kit, Shown } from './stand-in.js';

/** Status 0 is no reply at all. Without `at`, it is the reply to the recipient. */
interface Reply {
  status: number;
  body?: string;
  at?: 'DATA';
}

export const RELAY_PASSWORD = 'r3lay p@ss/100%';

/** A real SMTP server that wants a login. A target is a recipient. */
export async function startRelay(
  certificate: Certificate,
  {
    host = '127.0.0.1',
    port: wanted = 0,
    ...options
  }: SMTPServerOptions & { host?: string; port?: number } = {},
) {
  // Loaded only now, as every test file with a world imports this one for its host.
  const [{ simpleParser }, { SMTPServer }] = await Promise.all([import('mailparser'), import('smtp-server')]);
  const accepted: (Shown & { target: string; recipients: string[]; isSecure: boolean; mail: ParsedMail })[] =
    [];
  const offered: ParsedMail[] = [];
  const requests: { target: string; at: number }[] = [];
  const scripts = new Map<string, { reply: Reply; times: number }[]>();
  const sockets = new Set<Socket>();
  const state = { password: RELAY_PASSWORD, connections: 0, logins: 0 };

  /** Says whether the script has dealt with it. */
  function follow(target: string, at: Reply['at'], done: (error: Error) => void): boolean {
    const step = (scripts.get(target) ?? scripts.get('*'))?.find(({ times }) => times > 0);
    if (step === undefined || step.reply.at !== at) return false;
    step.times--;
    const { status: responseCode, body = 'No' } = step.reply;
    if (responseCode !== 0) done(Object.assign(new Error(body), { responseCode }));
    return true;
  }

  const server = new SMTPServer({
    ...certificate,
    allowInsecureAuth: true,
    disableReverseLookup: true,
    closeTimeout: 1,
    onAuth({ username, password }, _session, done) {
      state.logins++;
      if (username === 'notify' && password === state.password) done(null, { user: username });
      else done(new Error(`${password} is wrong`));
    },
    onRcptTo({ address }, _session, done) {
      requests.push({ target: address, at: Date.now() });
      if (!follow(address, undefined, done)) done();
    },
    async onData(stream, { envelope, secure: isSecure }, done) {
      const recipients = envelope.rcptTo.map(({ address }) => address);
      const mail = await simpleParser(stream).catch(() => undefined);
      // Its connection was closed halfway.
      if (mail === undefined) return;
      offered.push(mail);
      if (follow(recipients[0], 'DATA', done)) return;
      accepted.push({ ...readMail(mail), target: recipients[0], recipients, isSecure, mail });
      done();
    },
    ...options,
  }).on('error', () => undefined);
  server.server.on('connection', (socket: Socket) => {
    state.connections++;
    sockets.add(socket.once('close', () => sockets.delete(socket)));
  });
  const port = await listen(server.server, host, wanted);

  return {
    host,
    port,
    state,
    sockets,
    environment: relaySettings(port, options.secure ? 'smtps' : 'smtp', host),
    answers: {
      outage: { status: 452, body: '4.2.2 Mailbox full' },
      badMessage: { status: 552, at: 'DATA' },
      gone: { status: 550, body: '5.1.1 User unknown' },
    } satisfies Record<string, Reply>,
    createChannel() {
      const credential = `${randomBytes(8).toString('hex')}@customer.test`;
      return { definition: { type: 'email', to: credential }, target: credential, credential };
    },
    accepted,
    /** Every mail that got as far as its text, taken or not. */
    offered,
    requests,
    refusals: [],
    pings: [],
    requestsTo: (target: string) => requests.filter((request) => request.target === target),
    /** The target `*` stands for all that have no script. */
    script(target: string, reply: Reply, times = 1) {
      scripts.set(target, [...(scripts.get(target) ?? []), { reply, times }]);
    },
    clearScript: (target: string) => scripts.delete(target),
    /** Node crashes if smtp-server loses a socket in the middle of a handshake, so with TLS the client hangs up. */
    async stop({ awaitsClient = false } = {}) {
      if (!awaitsClient) for (const socket of sockets) socket.destroy();
      if (server.server.listening) await once(server.server.close(), 'close');
    },
  };
}

export function relaySettings(port: number, scheme = 'smtp', host = '127.0.0.1') {
  return {
    NOTIFY_SMTP_URL: `${scheme}://notify:${encodeURIComponent(RELAY_PASSWORD)}@${host}:${port}`,
    NOTIFY_EMAIL_FROM: 'CronEngine <alerts@cronengine.test>',
  };
}

export const kit: Kit = {
  host: 'relay.test',
  start: startRelay,
  read: readMail,
  example: { to: 's3cretToken@example.com' },
  refusalCode: 'smtp_error',
};
