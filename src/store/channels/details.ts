import type { z } from 'zod';
import { check } from '../../contract/issues.js';
import { DESCRIBING_FIELDS } from '../../providers/reader.js';
import type { Sender } from '../../providers/registry.js';

// A channel's details are the settings that change how a message reads, and nothing of where it goes.

function without(settings: object, fields: readonly string[]): object {
  return Object.fromEntries(Object.entries(settings).filter(([field]) => !fields.includes(field)));
}

/** Reads settings, if need be without the details that are wrong. `dropped` says what was wrong with those. */
export function readSettings(
  schema: z.ZodType<Sender>,
  settings: object,
): { sender: z.ZodSafeParseResult<Sender>; dropped: z.core.$ZodIssue[] } {
  const sender = check(schema, settings);
  const issues = sender.error?.issues ?? [];
  const named = issues.flatMap((issue) => (issue.code === 'unrecognized_keys' ? issue.keys : issue.path[0]));
  const wrong = DESCRIBING_FIELDS.filter((field) => named.includes(field));
  if (wrong.length === 0) return { sender, dropped: [] };
  return { sender: check(schema, without(settings, wrong)), dropped: issues };
}

/** What is sealed of a channel. */
interface Plain {
  type: string;
  settings: object;
  fallback?: string | undefined;
}

/** Two definitions that give the same text are the same but for their details. */
export function identityOf({ type, settings, fallback }: Plain): string {
  return JSON.stringify({ type, settings: without(settings, DESCRIBING_FIELDS), fallback });
}

/** Nothing if it has none. */
export function detailsOf({ settings }: Plain): string | undefined {
  const details = Object.entries(settings).filter(
    ([field, value]) => DESCRIBING_FIELDS.includes(field) && value,
  );
  return details.length === 0 ? undefined : JSON.stringify(details);
}
