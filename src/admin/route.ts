import type { z } from 'zod';
import type { Notifier } from '../operations/notifier.js';
import type { ErrorCode, ReasonCode } from '../base/errors.js';
import type { SchemaName } from './components.js';

export interface ApiParts {
  notifier: Notifier;
  countRefusal: (reason: ReasonCode) => void;
}

/** `notifier` is what the route may reach. */
interface Call<Reach> extends Omit<ApiParts, 'notifier'> {
  notifier: Reach;
  /** The path's parameters: its tenant, and its other one. */
  tenant: string;
  id: string;
  query: Record<string, string>;
  body: unknown;
}

/** One route of the API. The server and the OpenAPI document are both made from these. */
export interface Route<Reach = Notifier> {
  method: 'GET' | 'PUT' | 'POST' | 'PATCH' | 'DELETE';
  path: string;
  summary: string;
  query?: z.ZodObject;
  /** `invalid` is the code for a body that cannot be read, and `advice` says what to send for an empty one, unless that will do. */
  body?: { schema: SchemaName; invalid: ErrorCode; advice?: string };
  /** The answer is 204 when it has no schema. */
  answer?: SchemaName;
  status?: 202;
  /** Statuses besides those that any route may answer with. */
  problems?: number[];
  handle(call: Call<Reach>): Promise<unknown>;
}
