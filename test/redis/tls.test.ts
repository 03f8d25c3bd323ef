import { X509Certificate } from 'node:crypto';
import { expect, test } from '@jest/globals';
import { tlsAccepting, tlsFor } from '../../src/redis/tls.js';
import { createCertificate } from '../support/certificates.js';

test.each([
  ['10.0.0.1', 'redis.test', true],
  ['10.0.0.1', '10.0.0.1', true],
  ['10.0.0.1', '10.0.0.2', false],
  ['10.0.0.1', 'other.test', false],
  ['node.test', 'node.test', true],
  ['node.test', 'redis.test', false],
])(
  'with redis.test configured, a server at %s that shows %s is accepted: %s',
  async (dialled, shown, isAccepted) => {
    const certificate = new X509Certificate((await createCertificate([shown])).cert).toLegacyObject();
    const known = tlsFor(dialled, 'redis.test');
    expect(known.servername).toBe(dialled === 'node.test' ? dialled : 'redis.test');
    expect([
      known.checkServerIdentity?.(known.servername ?? '', certificate) === undefined,
      tlsAccepting(['redis.test']).checkServerIdentity?.(dialled, certificate) === undefined,
    ]).toEqual([isAccepted, isAccepted]);
  },
);
