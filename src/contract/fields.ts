import { z } from 'zod';
import { toSeconds } from '../base/text.js';

// Fields as PHP and SQL write them. No message here repeats a value, which might be a credential.

/** Zod's option for a field's own message, which tells a missing field from a wrong one. */
export function expecting(form: string): { error: (issue: { input?: unknown }) => string } {
  return { error: ({ input }) => (input === undefined ? `is missing; send ${form}` : `must be ${form}`) };
}

function numeric(pattern: RegExp, form: string): z.ZodType<number, number | string> {
  return z
    .union([z.number(), z.string().trim().regex(pattern, expecting(form))], expecting(form))
    .transform(Number)
    .refine((value) => Math.abs(value) <= Number.MAX_SAFE_INTEGER, {
      error: `is too large for JSON to hold exactly; send at most ${Number.MAX_SAFE_INTEGER}`,
      abort: true,
    });
}

export function integer(form = 'a whole number, such as 7'): z.ZodType<number, number | string> {
  return numeric(/^-?\d+$/, form).refine(Number.isInteger, { ...expecting(form), abort: true });
}

export const rounded = numeric(/^-?\d+(\.\d+)?$/, 'a number, such as 812').transform(Math.round);

const FLAG_FORM = expecting('true or false (or 1 or 0)');

export const flag = z
  .union(
    [
      z.boolean(),
      z.literal([0, 1]),
      z
        .string()
        .trim()
        .regex(/^([01tf]|[Tt]rue|TRUE|[Ff]alse|FALSE)$/, FLAG_FORM),
    ],
    FLAG_FORM,
  )
  .transform((value) => /^[1t]/i.test(String(value)));

/** Text, which PHP's JSON_NUMERIC_CHECK turns into a number when it holds only digits. */
export const text = z.union([z.string(), z.int()], expecting('a string')).transform(String);

/** Left out, SQL's NULL, and the empty string that PHP makes of it all mean "none". */
export function nullable<Output>(schema: z.ZodType<Output>): z.ZodType<Output | null> {
  return z.preprocess((value) => (value === '' ? null : value), schema.nullable()).default(null);
}

const TIME_FORM = 'a time with its zone, such as 2026-07-25T08:09:10Z, or Unix seconds';
const TIME_PATTERN = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d(?:\.\d+)?) ?(Z|UTC|[+-]\d\d(?::?\d\d)?)?$/i;
const LARGEST_UNIX_SECONDS = 1e11;

function readTime(value: number | string): number | { problem: string } {
  if (typeof value === 'number' || /^\d+(\.\d+)?$/.test(value)) {
    const seconds = Number(value);
    if (seconds >= LARGEST_UNIX_SECONDS)
      return { problem: 'is too large for seconds, and may be milliseconds' };
    return seconds < 0 ? { problem: 'is negative' } : seconds * 1000;
  }
  const [, day, clock, zone] = TIME_PATTERN.exec(value) ?? [];
  if (day === undefined || clock === undefined) return { problem: 'is not a time' };
  if (zone === undefined) return { problem: 'has no time zone' };
  const offset = /^[+-]/.test(zone) ? `${zone.slice(0, 3)}:${zone.length > 3 ? zone.slice(-2) : '00'}` : 'Z';
  const parsed = Date.parse(`${day}T${clock}${offset}`);
  // Date.parse moves 30 February into March.
  const isReal = z.regexes.date.test(day) && parsed >= 0 && parsed < LARGEST_UNIX_SECONDS * 1000;
  return isReal ? parsed : { problem: 'is not a real date and time since 1970' };
}

const givenTime = z.union([z.string().trim(), z.number()], expecting(TIME_FORM));

function toMilliseconds(value: number | string, context: z.RefinementCtx): number {
  const result = readTime(value);
  if (typeof result === 'number') return Math.floor(result);
  context.addIssue(`${result.problem}; send ${TIME_FORM}`);
  return 0;
}

/** A point in time, given back in milliseconds. `unstatedMs` stands in for a fraction that is left out. */
export function moment(unstatedMs = 0): z.ZodType<number, string | number> {
  return givenTime
    .transform(
      (value, context) => toMilliseconds(value, context) + (String(value).includes('.') ? 0 : unstatedMs),
    )
    .describe(TIME_FORM);
}

const CONTRACT_TIME = z.regexes.datetime({ precision: 0 });

const needsNoReading = (value: number | string): value is string =>
  typeof value === 'string' && value.startsWith('2') && CONTRACT_TIME.test(value);

/** A point in time, given back in the contract's form. */
export const time = givenTime
  .transform((value, context) => (needsNoReading(value) ? value : toSeconds(toMilliseconds(value, context))))
  .describe(TIME_FORM);
