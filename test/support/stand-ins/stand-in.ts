import type { Certificate } from '../certificates.js';
import { startReceiver, type Received } from '../receiver.js';
import { createWindow } from './window.js';

// Nothing in this folder imports from src/: the rules come from the providers' documentation.

export interface Answer {
  status: number;
  headers?: Record<string, string>;
  /** An object is sent as JSON. */
  body?: string | object;
}

/** A message as its reader would see it. */
export interface Shown {
  /** The line that a push notification shows. */
  preview: string;
  text: string;
  /** Where its clickable links lead. */
  links: string[];
  pings: string[];
}

export interface Refusal {
  problem: string;
  answer: Answer;
}

export type Verdict = Shown | Refusal;
export type Request = Pick<Received, 'path' | 'headers' | 'body'>;

export interface Answers {
  retry(seconds: number): Answer;
  outage: Answer;
  badMessage: Answer;
  gone: Answer;
}

interface Rules<Scripted extends Answers> {
  host: string;
  answers: Scripted;
  /** A definition without an id, what its requests are filed under, and the text that must never leak. */
  createChannel(): {
    definition: { type: string } & Record<string, string>;
    target: string;
    credential: string;
  };
  targetOf(request: Request): string;
  check(request: Request): Verdict;
  accept(request: Request): Answer;
  /** Given how long ago the target's last message was accepted. */
  limit?(elapsedMs: number): Refusal | undefined;
  /** The rate over all targets. Requests with the same `senderOf` share it, or else all do. */
  overall?: { perSecond: number; answer(waitSeconds: number): Answer; senderOf?(request: Request): string };
  /** Stands in front of everything else, and sees every answer. */
  guard?: { refusal(): Refusal | undefined; observe(answer: Answer, at: number): void };
}

/** Parses a request's JSON, or gives undefined if it is not sent as JSON or has no UTF-8 form. */
export function jsonOf({ headers, body }: Request): unknown {
  if (!headers['content-type']?.startsWith('application/json')) return undefined;
  try {
    return JSON.parse(body, (_key, value) => {
      if (typeof value === 'string' && !value.isWellFormed()) throw new Error('A lone surrogate.');
      return value;
    });
  } catch {
    return undefined;
  }
}

export async function startStandIn<Scripted extends Answers>(
  certificate: Certificate,
  rules: Rules<Scripted>,
) {
  const accepted: (Shown & { target: string; at: number; payload: unknown })[] = [];
  const refusals: { target: string; status: number; problem: string }[] = [];
  const pings: string[] = [];
  const scripts = new Map<string, { answer: Answer; times: number }[]>();
  const seconds = new Map<string, ReturnType<typeof createWindow>>();

  /** Every arrival counts, even one that is then refused. */
  function countArrival(request: Received): Refusal | undefined {
    const { overall } = rules;
    const sender = overall?.senderOf?.(request) ?? '';
    const second = seconds.get(sender) ?? createWindow(1000);
    seconds.set(sender, second);
    const arrivals = second.add(request.at);
    if (overall === undefined || arrivals <= overall.perSecond) return undefined;
    const waitMs = second.untilBelow(overall.perSecond, request.at);
    return { problem: `${arrivals} requests in a second`, answer: overall.answer(waitMs / 1000) };
  }

  function scripted(target: string): Answer | undefined {
    const step = scripts.get(target)?.find(({ times }) => times > 0);
    if (step) step.times--;
    return step?.answer;
  }

  function answer(request: Received): Answer {
    const target = rules.targetOf(request);
    const refuse = ({ problem, answer }: Refusal) => {
      refusals.push({ target, status: answer.status, problem });
      return answer;
    };
    const tooMany = countArrival(request);
    const turnedAway = rules.guard?.refusal() ?? tooMany;
    if (turnedAway) return refuse(turnedAway);
    // Checked before the script, so that it never hides a bad request.
    const verdict = rules.check(request);
    if ('problem' in verdict) return refuse(verdict);
    const script = scripted(target);
    if (script && script.status >= 300) return script;
    const previous = accepted.findLast((message) => message.target === target);
    const limited = rules.limit?.(request.at - (previous?.at ?? -Infinity));
    if (limited) return refuse(limited);
    accepted.push({ ...verdict, target, at: request.at, payload: JSON.parse(request.body) });
    pings.push(...verdict.pings);
    return script ?? rules.accept(request);
  }

  const receiver = await startReceiver(certificate, (request, response) => {
    const given = answer(request);
    rules.guard?.observe(given, request.at);
    const { status, headers, body = '' } = given;
    const isText = typeof body === 'string';
    response
      .writeHead(status, { 'content-type': isText ? 'text/html' : 'application/json', ...headers })
      .end(isText ? body : JSON.stringify(body));
  });

  return {
    host: rules.host,
    port: receiver.port,
    answers: rules.answers,
    createChannel: rules.createChannel,
    accepted,
    /** Requests that broke a rule or the rate. Scripted answers are not among them. */
    refusals,
    pings,
    requests: receiver.requests,
    /** The most requests that arrived in any one second. On Telegram, from any one bot. */
    mostInOneSecond: () => Math.max(0, ...[...seconds.values()].map((second) => second.most())),
    requestsTo: (target: string) => receiver.requests.filter((request) => rules.targetOf(request) === target),
    acceptedBy: (target: string) => accepted.filter((message) => message.target === target),
    /** Answers the target's next requests this way, after any scripted before. `times` may be Infinity. */
    script(target: string, answer: Answer, times = 1) {
      scripts.set(target, [...(scripts.get(target) ?? []), { answer, times }]);
    },
    clearScript: (target: string) => scripts.delete(target),
    stop: receiver.stop,
  };
}

export type StandIn = Awaited<ReturnType<typeof startStandIn<Answers>>>;

/** What the suites that cover every type need of one. A stand-in's file exports it as `kit`. */
export interface Kit {
  /** Under `receiver.test` if the type takes any host. */
  host: string;
  start(certificate: Certificate): Promise<StandIn>;
  /** A type that does not travel by HTTPS has `read` and `refusalCode` instead. */
  check?(request: Request): Verdict;
  read?(message: never): Shown;
  refusalCode?: string;
  /** A definition's own fields, as they are stored. */
  example: Record<string, string>;
  /** Credentials that must not pass for a channel's id. */
  recognisable?: string[];
  isNeverGone?: boolean;
  /** How many of its messages may be needed for what one of Slack's holds. */
  digestsForOne?: number;
}
