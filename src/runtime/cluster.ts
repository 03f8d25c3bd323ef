import { Cluster, type ClusterNode } from 'ioredis';

/**
 * A client that has lost every connection starts again from its first nodes, and the one in REDIS_URL may be dead
 * for good. This one adds the nodes it has met, and shares the list with the copies that BullMQ makes.
 */
export class RememberingCluster extends Cluster {
  readonly #known: ClusterNode[];

  constructor(first: ClusterNode, options: ConstructorParameters<typeof Cluster<'legacy'>>[1]) {
    const known = [first];
    super(known, options);
    this.#known = known;
    this.on('refresh', () => {
      const met = this.nodes().map(({ options: { host, port } }) => ({ host, port }));
      known.splice(1, Infinity, ...met);
    });
  }

  override duplicate: Cluster['duplicate'] = (_nodes, options) => super.duplicate(this.#known, options);
}
