import { Cluster, type ClusterNode, type Redis } from 'ioredis';
import { absorbSecondErrors } from './errors.js';
import { tlsFor } from './tls.js';

/** Runs before the node's connection is opened. */
function prepareNode(node: Redis, configuredHost: string): void {
  const { options } = node;
  if (options.tls) options.tls = tlsFor(options.host ?? configuredHost, configuredHost);
  // Slots are read through a copy of a node's client, whose errors ioredis drops.
  const duplicate = absorbSecondErrors(node).duplicate.bind(node);
  node.duplicate = (changes) => {
    const copy = duplicate(changes);
    absorbSecondErrors(copy).on('error', (error) => node.emit('error', error));
    return copy;
  };
  // While a slot moves, ioredis sends ASKING and drops its promise, so a lost connection would end the process.
  const asking = node.asking.bind(node);
  node.asking = () => {
    const reply = asking();
    reply.catch(() => undefined);
    return reply;
  };
}

/**
 * A client that has lost every connection starts again from its first nodes, and the one in REDIS_URL may be dead
 * for good. This one adds the nodes it has met, and shares the list with the copies that BullMQ makes.
 */
export class RememberingCluster extends Cluster {
  readonly #known: ClusterNode[];
  readonly #prepare: (node: Redis) => void;

  constructor(
    first: { host: string; port: number },
    options: ConstructorParameters<typeof Cluster<'legacy'>>[1],
  ) {
    const known: ClusterNode[] = [first];
    super(known, options);
    this.#known = known;
    this.#prepare = (node) => {
      prepareNode(node, first.host);
    };
    this.on('+node', this.#prepare);
    this.on('refresh', () => {
      const met = this.nodes().map(({ options: { host, port } }) => ({ host, port }));
      known.splice(1, Infinity, ...met);
    });
  }

  override duplicate: Cluster['duplicate'] = (_nodes, options) =>
    super.duplicate(this.#known, options).on('+node', this.#prepare);
}
