import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { connect } from 'node:net';
import { waitFor } from '../support/wait.js';
import type { World } from '../support/world.js';

async function isListening(port: number): Promise<boolean> {
  const socket = connect(port, '127.0.0.1');
  const isOpen = await once(socket, 'connect').then(
    () => true,
    () => false,
  );
  socket.destroy();
  return isOpen;
}

/** Runs a program on PATH until the test ends, and waits for its ports. */
export async function startServer(world: World, [program, ...words]: string[], ports: number[]) {
  const child = spawn(program, words, { stdio: 'ignore' });
  await once(child, 'spawn');
  const exited = once(child, 'exit');
  const stop = () => (child.kill('SIGKILL'), exited);
  world.onEnd(stop);
  for (const port of ports) await waitFor(`${program} to listen`, () => isListening(port));
  return { child, stop };
}
