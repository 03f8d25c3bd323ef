import type { InboundResponse } from './http.js';

/** Of everything up to the end of the final head, interim answers included. */
const MOST_HEAD_BYTES = 128 * 1024;
// A byte order mark or blanks may come first.
const STATUS_LINE = /^(?:\xEF\xBB\xBF)?\s*HTTP\/\d(?:\.\d)?[ \t]+([1-9]\d\d)(?!\d)/i;
const BLANK_LINE = /^(?:\xEF\xBB\xBF)?\s*$/;
const SWITCHING_PROTOCOLS = 101;

/** `hopeless`: it is not HTTP, or the head is too long to wait for its end. */
type Progress = 'unfinished' | 'finished' | 'hopeless';

const statusIn = (line: string): number => Number(STATUS_LINE.exec(line)?.[1] ?? 0);

function headersIn(head: string): InboundResponse['headers'] {
  const headers = new Map<string, string[]>();
  for (const line of head.replace(/\n[ \t]/g, ' ').split('\n')) {
    const colon = line.indexOf(':');
    if (colon === -1) continue;
    const name = line.slice(0, colon).trim().toLowerCase();
    const values = headers.get(name) ?? [];
    values.push(line.slice(colon + 1).trim());
    headers.set(name, values);
  }
  return Object.fromEntries(
    Array.from(headers, ([name, values]) => [name, values.length === 1 ? values[0] : values]),
  );
}

/**
 * Finds the final status line and the end of its head, however untidy. undici's parser closes the socket
 * at the first flaw, which may come before either. Text is Latin-1, so a character is a byte.
 */
export class HeadReader {
  /** The final status, or 0 until its line has ended. */
  status = 0;
  /** Whether anything came before the final status line. */
  hasPreamble = false;
  #hasInterim = false;
  #size = 0;
  #head = '';
  /** The line that has not ended yet or, once the head has, the start of the body. */
  #rest = '';
  #isFinished = false;

  /** All from the final status line on. */
  get text(): string {
    return this.#head + this.#rest;
  }

  get isEmpty(): boolean {
    return this.#head === '' && this.#rest === '' && !this.hasPreamble;
  }

  read(text: string): Progress {
    let start = 0;
    for (let end = text.indexOf('\n'); end !== -1 && !this.#isFinished; end = text.indexOf('\n', start)) {
      const line = this.#rest + text.slice(start, end + 1);
      this.#rest = '';
      start = end + 1;
      if (!this.#take(line)) return 'hopeless';
    }
    this.#rest += text.slice(start);
    this.#size += text.length;
    if (this.#isFinished) return 'finished';
    return this.#size > MOST_HEAD_BYTES ? 'hopeless' : 'unfinished';
  }

  /** The response as far as it can be made out, if a final status has arrived. */
  salvage(): InboundResponse | undefined {
    const status = this.status || statusIn(this.#rest);
    if (status < 200) return undefined;
    const headers = headersIn(this.#head);
    // The framing of chunks could split an echoed credential, which the mask would then not know.
    const isReadable = this.#isFinished && !/chunked/i.test(this.#head);
    const body = Buffer.from(isReadable ? this.#rest : '', 'latin1');
    const lengths = [headers['content-length']].flat();
    const isCut = body.length === 0 || lengths.some((length) => length !== String(body.length));
    return { status, headers, body: body.toString(), isCut };
  }

  /** Answers whether a response can still come of it. */
  #take(line: string): boolean {
    if (this.status !== 0) {
      this.#head += line;
      this.#isFinished = /^\r*\n/.test(line);
      return true;
    }
    const status = statusIn(line);
    if (status >= 200) {
      this.status = status;
      this.#head = line;
      return true;
    }
    this.hasPreamble = true;
    this.#hasInterim ||= status !== 0;
    return status !== SWITCHING_PROTOCOLS && (this.#hasInterim || BLANK_LINE.test(line));
  }
}
