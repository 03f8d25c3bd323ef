// Answers 127.0.0.1 for every name. It parses no more than it must, as it shares the cores with what is measured.
import { createSocket } from 'node:dgram';

const HEADER_BYTES = 12;
const TYPE_A = 1;
// The question's name, type A, class IN, 300 seconds, and four bytes of address.
const LOOPBACK_RECORD = Buffer.from([0xc0, HEADER_BYTES, 0, TYPE_A, 0, 1, 0, 0, 1, 44, 0, 4, 127, 0, 0, 1]);

const socket = createSocket({
  type: 'udp4',
  recvBufferSize: 4 * 2 ** 20,
  // The default look-up would cost each reply a turn of the event loop.
  lookup(address, _options, done) {
    done(null, address, 4);
  },
});

socket.on('message', (query, sender) => {
  const questionEnd = query.indexOf(0, HEADER_BYTES) + 5;
  const hasRecord = query.readUInt16BE(questionEnd - 4) === TYPE_A;
  const question = query.subarray(0, questionEnd);
  const reply = hasRecord ? Buffer.concat([question, LOOPBACK_RECORD]) : question;
  reply.writeUInt16BE(0x8180, 2); // A response, with no error.
  reply.writeUInt16BE(hasRecord ? 1 : 0, 6);
  reply.writeUInt32BE(0, 8);
  socket.send(reply, sender.port, sender.address);
});

socket.once('listening', () => process.send?.(socket.address().port)).bind(0, '127.0.0.1');
process.once('disconnect', () => process.exit());
