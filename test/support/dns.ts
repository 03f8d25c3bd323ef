import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { isIP } from 'node:net';
import dnsPacket from 'dns-packet';

const SERVFAIL = 2;
const NXDOMAIN = 3;
const REFUSED = 5;
const CODES: Record<string, number> = { servfail: SERVFAIL, nxdomain: NXDOMAIN, refused: REFUSED };

export type DnsAnswer = string[] | 'servfail' | 'nxdomain' | 'refused' | 'silence';
type DnsRule = DnsAnswer | ((type: string) => DnsAnswer | Promise<DnsAnswer>);

/** A DNS server on loopback. Every name is 127.0.0.1 until `answers` (or `*.parent` or `*` in it) says otherwise. */
export async function startDns(port = 0) {
  const socket = createSocket({ type: 'udp4', recvBufferSize: 4 * 2 ** 20 });
  const answers = new Map<string, DnsRule>();
  const asked = new Map<string, number>();
  const senderPorts = new Set<number>();
  let isOpen = true;

  socket.on('message', async (message, sender) => {
    senderPorts.add(sender.port);
    const { id, questions = [] } = dnsPacket.decode(message);
    const { name: spelling, type } = questions[0] as dnsPacket.Question;
    const name = spelling.toLowerCase();
    if (type === 'A') asked.set(name, (asked.get(name) ?? 0) + 1);
    const rule = answers.get(name) ??
      answers.get(name.replace(/^[^.]*/, '*')) ??
      answers.get('*') ?? ['127.0.0.1'];
    const answer = typeof rule === 'function' ? await rule(type) : rule;
    if (answer === 'silence' || !isOpen) return;
    const records =
      Array.isArray(answer) && type !== 'NS'
        ? answer.filter((data) => isIP(data) === (type === 'A' ? 4 : 6))
        : [];
    const code = Array.isArray(answer) ? 0 : CODES[answer];
    const reply = dnsPacket.encode({
      id,
      type: 'response',
      flags: dnsPacket.RECURSION_AVAILABLE | code,
      questions,
      // A long life, so that a cache anywhere in the product would show.
      answers: records.map((data) => ({ type: type as 'A', name: spelling, ttl: 300, data })),
    });
    socket.send(reply, sender.port, sender.address);
  });
  await once(socket.bind(port, '127.0.0.1'), 'listening');

  return {
    server: `127.0.0.1:${socket.address().port}`,
    answers,
    /** How many times each name's IPv4 address was asked for. */
    asked,
    senderPorts,
    async stop() {
      if (!isOpen) return;
      isOpen = false;
      await once(socket.close(), 'close');
    },
  };
}

export type TestDns = Awaited<ReturnType<typeof startDns>>;
