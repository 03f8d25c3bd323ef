/** Of one request's body, stream entry, inbox job or line of a file. */
export const MOST_BYTES_PER_CALL = 8 * 2 ** 20;
export const TOO_LARGE =
  'is larger than 8 MiB, or has more than 250,000 JSON values. Send fewer or smaller messages at a time.';
export const MOST_BYTES_PER_EVENT = 2 ** 20;
// Above a run report with the longest error, in three-byte characters, that sends both its events to every channel.
export const MOST_BYTES_FANNED_OUT = 5 * 2 ** 20;
export const MOST_BYTES_FANNED_OUT_PER_CALL = 25 * 2 ** 20;
/** Roughly what a delivery costs Redis beyond its event. */
export const DELIVERY_OVERHEAD_BYTES = 1200;
export const MOST_MESSAGES_PER_CALL = 1000;
export const MOST_CHANNELS_PER_MESSAGE = 100;
// A definition or a wrong rule costs far more to read than an id. Past so many, a message may name only a few channels.
// No call of 1 MiB has this many definitions.
export const MOST_DEFINITIONS_PER_CALL = 30_000;
export const FEW_CHANNELS = 10;
export const MOST_ERROR_LENGTH = 8192;
export const MOST_EVENT_ID_LENGTH = 200;
