import type { InboundResponse, OutboundRequest } from './http.js';
import type { Failure } from './failure.js';
import type { Mail, Reply } from './mail/mail.js';

/** How a message can travel: what is sent, and what comes back. */
interface Ways {
  https: { message: OutboundRequest; answer: InboundResponse };
  mail: { message: Mail; answer: Reply };
}

export type Way = keyof Ways;
export type Message<By extends Way = Way> = Ways[By]['message'];
export type Answer<By extends Way = Way> = Ways[By]['answer'];
export type Sent<By extends Way> = { address: string | null; response: Answer<By> } | Failure;

/** It knows nothing of events or channels, and is over by the deadline, but for a mail's confirmation. */
export interface Transport<By extends Way> {
  /** What is already known to stop every send, so that nothing need be prepared for one. */
  outage?(): Failure | undefined;
  /** `triedBefore` has the addresses of this delivery's failed attempts, oldest first. They are tried last. */
  send(message: Message<By>, triedBefore?: readonly string[]): Promise<Sent<By>>;
}

export type Transports = { [By in Way]: Transport<By> };
