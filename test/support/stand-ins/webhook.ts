import type { Certificate } from '../certificates.js';
import { startStandIn, type Kit, type Request } from './stand-in.js';

const host = 'hooks.receiver.test';
const check = ({ body }: Request) => ({ preview: '', text: body, links: [], pings: [] });

function start(certificate: Certificate) {
  let count = 0;
  return startStandIn(certificate, {
    host,
    answers: {
      retry: (seconds) => ({ status: 429, headers: { 'retry-after': String(seconds) } }),
      outage: { status: 502 },
      badMessage: { status: 400 },
      gone: { status: 410 },
    },
    createChannel() {
      const credential = `path-token-${++count}-8f2a`;
      const definition = { type: 'webhook', url: `https://${host}/${credential}` };
      return { definition, target: `/${credential}`, credential };
    },
    targetOf: ({ path }) => path,
    check,
    accept: () => ({ status: 200 }),
  });
}

export const kit: Kit = {
  host,
  start,
  check,
  example: { url: `https://${host}/hook` },
  recognisable: [`whsec_${'s3cret'.repeat(6)}`],
  isNeverGone: true,
};
