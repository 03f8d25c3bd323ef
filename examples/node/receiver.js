// Receives webhooks. It speaks plain HTTP, so put it behind the proxy that holds your certificate.
// Usage: WEBHOOK_SECRET=... PORT=8080 node examples/node/receiver.js
import { createServer } from 'node:http';
import { verifyWebhook } from 'cronengine-notify';

const MOST_BYTES = 2 * 1024 * 1024;

const { WEBHOOK_SECRET, WEBHOOK_PREVIOUS_SECRET = '', PORT = '8080' } = process.env;
if (!WEBHOOK_SECRET) {
  console.error("Set WEBHOOK_SECRET to the channel's secret.");
  process.exit(2);
}

// In production, use a unique column in your database, written together with the work.
const handled = new Set();

async function receive(request) {
  const chunks = [];
  let bytes = 0;
  for await (const chunk of request) {
    bytes += chunk.length;
    if (bytes > MOST_BYTES) return 413;
    chunks.push(chunk);
  }
  const event = verifyWebhook({
    body: Buffer.concat(chunks),
    headers: request.headers,
    secret: [WEBHOOK_SECRET, WEBHOOK_PREVIOUS_SECRET],
  });
  if (!handled.has(event.id)) {
    console.log(`${event.id} ${event.type} ${JSON.stringify(event.job.name)}`);
    handled.add(event.id);
  }
  return 204;
}

const server = createServer(async (request, response) => {
  try {
    response.writeHead(await receive(request)).end();
  } catch (error) {
    console.error(error.message);
    // 401 ends the delivery; 500 has it tried again.
    response.writeHead(error.code === 'invalid_signature' ? 401 : 500).end();
  }
});
server.listen(Number(PORT), '127.0.0.1', () => {
  console.log(`Listening on http://127.0.0.1:${server.address().port}`);
});
