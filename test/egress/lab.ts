import { once } from 'node:events';
import type { Server, Socket } from 'node:net';
import { afterEach, beforeAll, beforeEach } from '@jest/globals';
import { createEgress } from '../../src/egress/egress.js';
import { createCertificate, type Certificate } from '../support/certificates.js';
import { startDns, type TestDns } from '../support/dns.js';
import { listen } from '../support/ports.js';
import { startReceiver, type TestReceiver } from '../support/receiver.js';

export const answered = (status: number) => ({ address: '127.0.0.1', response: { status } });
export const failed = (code: string) => ({ reason: { code } });

/** Gives each test a DNS server and a healthy receiver, and stops all that it starts. */
export function useLab() {
  const cleanUps: (() => unknown)[] = [];
  const lab = {
    certificate: {} as Certificate,
    dns: {} as TestDns,
    receiver: {} as TestReceiver,
    onEnd: (cleanUp: () => unknown) => cleanUps.push(cleanUp),

    /** A new egress, as the function that sends through it. */
    open(
      timeoutMs = 10_000,
      {
        dnsServers = [lab.dns.server],
        capacity = Infinity,
        trusted = '',
        proxyUrl = undefined as string | undefined,
      } = {},
    ) {
      const settings = {
        ownHosts: [],
        blocked: [],
        allowedNetworks: ['127.0.0.0/29'],
        dnsServers,
        timeoutMs,
        proxyUrl,
      };
      const egress = createEgress(settings, `${lab.certificate.cert}\n${trusted}`, capacity);
      cleanUps.push(egress.close);
      return (url = lab.receiver.url('/'), triedBefore?: string[]) =>
        egress.send({ url: new URL(url), headers: {}, body: '{}' }, triedBefore);
    },

    /** Runs a server on the receiver's port at another loopback address, and counts its connections. */
    async serve(server: Server, address: string) {
      const seen = { connections: 0, sockets: new Set<Socket>() };
      server.on('connection', (socket: Socket) => {
        seen.connections++;
        seen.sockets.add(
          socket.on('error', () => undefined).once('close', () => seen.sockets.delete(socket)),
        );
      });
      await listen(server, address, lab.receiver.port);
      cleanUps.push(() => {
        for (const socket of seen.sockets) socket.destroy();
        return server.listening && once(server.close(), 'close');
      });
      return seen;
    },
  };

  beforeAll(async () => {
    lab.certificate = await createCertificate();
  });
  beforeEach(async () => {
    [lab.dns, lab.receiver] = [await startDns(), await startReceiver(lab.certificate)];
    cleanUps.push(lab.dns.stop, lab.receiver.stop);
  });
  afterEach(async () => {
    for (const cleanUp of cleanUps.splice(0).reverse()) await cleanUp();
  });
  return lab;
}
