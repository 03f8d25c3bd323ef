import { createCipheriv, createDecipheriv, createHmac, hash, hkdfSync, randomBytes } from 'node:crypto';
import { NotifyError, RecurringError } from '../../base/errors.js';
import { describeName } from '../../base/names.js';

const CIPHER = 'aes-256-gcm';
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

interface Key {
  id: string;
  sealing: Buffer;
  digesting: Buffer;
  pacing: Buffer;
  fingerprinting: string;
}

function deriveKey(base64: string): Key {
  const derive = (purpose: string): Buffer =>
    Buffer.from(hkdfSync('sha256', Buffer.from(base64, 'base64'), 'cronengine-notify', purpose, 32));
  return {
    id: derive('id').toString('hex', 0, 4),
    sealing: derive('seal'),
    digesting: derive('digest'),
    pacing: derive('pace'),
    fingerprinting: derive('fingerprint').toString('base64'),
  };
}

function digestOf(key: Buffer, text: string): string {
  return createHmac('sha256', key).update(text).digest('base64url').slice(0, 22);
}

export function generateKey(): string {
  return randomBytes(32).toString('base64');
}

/** The first key seals and all of them open. Sealed text is `<key id>.<nonce, ciphertext and tag>`. */
export class Keyring {
  readonly #keys: readonly Key[];
  readonly #first: Key;

  constructor(encodedKeys: readonly string[]) {
    this.#keys = encodedKeys.map(deriveKey);
    const [first] = this.#keys;
    if (first === undefined) throw new NotifyError('invalid_settings', 'NOTIFY_ENCRYPTION_KEYS is required.');
    this.#first = first;
  }

  get ids(): string[] {
    return this.#keys.map((key) => key.id);
  }

  /** Bound to the channel's name, so that sealed text copied to another channel does not open. */
  seal(channelId: string, plain: string): string {
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv(CIPHER, this.#first.sealing, nonce).setAAD(Buffer.from(channelId));
    const bytes = Buffer.concat([nonce, cipher.update(plain), cipher.final(), cipher.getAuthTag()]);
    return `${this.#first.id}.${bytes.toString('base64url')}`;
  }

  open(channelId: string, sealed: string): string {
    const [keyId = '', encoded = ''] = sealed.split('.');
    const key = this.#keys.find(({ id }) => id === keyId);
    if (key === undefined) {
      throw new NotifyError(
        'wrong_key',
        `A channel is sealed with key ${keyId}. Add that key to NOTIFY_ENCRYPTION_KEYS.`,
      );
    }
    try {
      const bytes = Buffer.from(encoded, 'base64url');
      const decipher = createDecipheriv(CIPHER, key.sealing, bytes.subarray(0, NONCE_BYTES), {
        authTagLength: TAG_BYTES,
      })
        .setAAD(Buffer.from(channelId))
        .setAuthTag(bytes.subarray(-TAG_BYTES));
      return Buffer.concat([
        decipher.update(bytes.subarray(NONCE_BYTES, -TAG_BYTES)),
        decipher.final(),
      ]).toString();
    } catch {
      throw new RecurringError(
        `Channel ${describeName(channelId)} is damaged: key ${keyId} does not open it. Store it again`,
      );
    }
  }

  /** One digest for each key, so that a definition is still recognised while keys are being rotated. */
  digests(channelId: string, plain: string): string[] {
    return this.#keys.map((key) => digestOf(key.digesting, `${channelId}\n${plain}`));
  }

  /** A keyed digest at a third of an HMAC's cost. Half of the hash is cut off, so it cannot be extended. */
  fingerprint(text: string): string {
    return hash('sha256', this.#first.fingerprinting + text, 'base64url').slice(0, 22);
  }

  /** Names a destination in Redis. It is keyed, so that a dump cannot confirm a guessed URL. */
  paceKey(destination: string): string {
    return digestOf(this.#first.pacing, destination);
  }
}
