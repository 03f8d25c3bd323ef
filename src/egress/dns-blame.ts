import { isAnswer, type Health } from './resolver-check.js';
import type { Shortage } from './shortage.js';

/** Whose fault it is that one look-up has no address. In doubt it is ours, as that costs a customer nothing. */
export class DnsBlame {
  /** It had to wait for sockets, so a name that is only slow may not have had its time. */
  wasCramped = false;
  readonly #checkResolver: () => Promise<Health>;
  #firstCheck: Promise<unknown> | undefined;
  #health: 'works' | 'refuses' | undefined;
  #shortage: Shortage | undefined;

  constructor(checkResolver: () => Promise<Health>) {
    this.#checkResolver = checkResolver;
  }

  get hasChecked(): boolean {
    return this.#firstCheck !== undefined;
  }

  /** Answers whether our side has been sound at every check so far. */
  check(): Promise<boolean> {
    const checked = this.#checkResolver().then((health) => {
      if (health === 'works' || health === 'refuses') this.#health = health;
      else this.#shortage ??= health;
      return this.#shortage === undefined;
    });
    this.#firstCheck ??= checked;
    return checked;
  }

  checkOnce(): Promise<unknown> {
    return this.#firstCheck ?? this.check();
  }

  shortageBehind(error: string | undefined): Shortage | undefined {
    if (isAnswer(error) || this.#firstCheck === undefined) return undefined;
    const isUnproven = this.#health === undefined || (this.#health === 'refuses' && error === 'EREFUSED');
    return this.#shortage ?? (isUnproven ? 'resolver' : this.wasCramped ? 'descriptors' : undefined);
  }
}
