import { Keyring } from '../store/channels/keyring.js';
import { createMachinePolicy, type DestinationPolicy } from '../egress/policy.js';
import { createVet } from '../egress/vet.js';
import type { Settings } from '../base/settings.js';
import type { Tracing } from '../base/tracing/span.js';
import { connectProducer, type ProducerConnection } from './connection.js';

/** What the operations of one producer or operator share. */
export interface Context extends ProducerConnection {
  settings: Settings;
  keyring: Keyring;
  policy: DestinationPolicy;
  vet: ReturnType<typeof createVet>;
  tracing: Tracing | undefined;
}

/** Closing it also stops `tracing`. */
export function openContext(settings: Settings, tracing?: Tracing): Context {
  const [keyring, policy] = [new Keyring(settings.encryptionKeys), createMachinePolicy(settings)];
  const connection = connectProducer(settings);
  return {
    ...connection,
    settings,
    keyring,
    policy,
    vet: createVet(settings),
    tracing,
    close: () => connection.close().then(() => tracing?.stop()),
  };
}
