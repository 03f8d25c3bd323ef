import { createHash } from 'node:crypto';
import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { isIP } from 'node:net';
import { join } from 'node:path';

export interface Certificate {
  cert: string;
  key: string;
}

/** A self-signed certificate for these names and addresses. To trust it is to take it as an authority. */
export async function createCertificate(
  names = ['*.receiver.test', '127.0.0.1'],
  { isExpired = false } = {},
): Promise<Certificate> {
  const { generate } = await import('selfsigned');
  const altNames = names.map((name) =>
    isIP(name) ? { type: 7 as const, ip: name } : { type: 2 as const, value: name },
  );
  const { cert, private: key } = await generate([{ name: 'commonName', value: `test ${Math.random()}` }], {
    keyType: 'ec',
    algorithm: 'sha256',
    notBeforeDate: new Date(Date.now() - 60_000),
    ...(isExpired && { notAfterDate: new Date(Date.now() - 30_000) }),
    extensions: [
      { name: 'basicConstraints', cA: true },
      { name: 'subjectAltName', altNames },
    ],
  });
  return { cert, key };
}

/** A certificate that the test files of one run share, as loading what makes one costs each of them more than Redis does. */
export async function sharedCertificate(names: string[]): Promise<Certificate> {
  const path = join(process.env.TEST_COMPILED_ROOT!, createHash('sha256').update(names.join()).digest('hex'));
  if (!existsSync(path)) {
    writeFileSync(`${path}.${process.pid}`, JSON.stringify(await createCertificate(names)));
    renameSync(`${path}.${process.pid}`, path);
  }
  return JSON.parse(readFileSync(path, 'utf8'));
}
