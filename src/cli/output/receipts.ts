import { counted } from '../../base/text.js';
import type { Receipt } from '../../intake/receipt.js';
import { describeFailure, printFailure } from './failure.js';
import { printLines, showProgress, write } from './print.js';
import { table } from './table.js';
import { toJson } from './text.js';
import { describeReason } from './views.js';

const MOST_RECEIPTS_LISTED = 20;

/** A malformed or amended message's receipt also has the line that it starts on. */
export type LineReceipt = Receipt & { line?: number };

function describeRejection({ status, line, index, event_id, channel_id, reason }: LineReceipt): string {
  const where =
    line === undefined
      ? `${event_id === null ? '' : `event ${event_id}, `}channel ${channel_id ?? 'with no id'}`
      : `line ${line}, message ${(index ?? 0) + 1}`;
  return `${status}: ${where}: ${describeReason(reason) ?? ''}`;
}

/** Prints receipts as they come, and keeps only their counts and the first few. */
export class ReceiptPrinter {
  readonly counts = { queued: 0, duplicate: 0, rejected: 0, amended: 0 };
  readonly #isJson: boolean;
  readonly #first: Receipt[] = [];
  #messages = 0;
  #hasBegun = false;

  constructor(isJson: boolean) {
    this.#isJson = isJson;
  }

  get #summary(): string {
    const { queued, duplicate, rejected, amended } = this.counts;
    return `${counted(this.#messages, 'message')}: ${queued} queued, ${duplicate} duplicate, ${rejected} rejected${amended > 0 ? `, ${amended} amended` : ''}.`;
  }

  async add(receipts: readonly LineReceipt[], messages: number): Promise<void> {
    this.#messages += messages;
    for (const { status } of receipts) this.counts[status]++;
    this.#first.push(...receipts.slice(0, MOST_RECEIPTS_LISTED + 1 - this.#first.length));
    if (!this.#isJson) {
      const rejected = receipts.filter(({ status }) => status === 'rejected' || status === 'amended');
      await printLines(rejected.map(describeRejection), process.stderr);
    } else if (receipts.length > 0) {
      await write((this.#hasBegun ? ',\n' : '{"receipts":[\n') + receipts.map(toJson).join(',\n'));
      this.#hasBegun = true;
    }
    showProgress(this.#summary);
  }

  async finish(): Promise<void> {
    if (this.#isJson) return this.#closeDocument('');
    const rows = this.#first.map((each) => [each.status, each.event_id, each.channel_id, each.delivery_id]);
    const isListed = rows.length <= MOST_RECEIPTS_LISTED && this.#first.some((each) => each.delivery_id);
    const listed = isListed ? [...table([['STATUS', 'EVENT', 'CHANNEL', 'DELIVERY'], ...rows]), ''] : [];
    return printLines([...listed, this.#summary]);
  }

  /** What was accepted before the failure is still reported, in the same JSON document. */
  async fail(error: unknown): Promise<void> {
    if (this.#isJson) return this.#closeDocument(`,"error":${toJson(describeFailure(error))}`);
    if (this.#messages > 0) await this.finish();
    return printFailure(error, false);
  }

  #closeDocument(rest: string): Promise<void> {
    return write(`${this.#hasBegun ? '\n' : '{"receipts":['}]${rest}}\n`);
  }
}
