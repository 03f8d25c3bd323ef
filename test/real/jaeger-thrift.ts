import type { Span } from '../tracing/collector.js';

const [I32, I64, STRING, STRUCT, LIST] = [8, 10, 11, 12, 15];
const [FOLLOWS_FROM, SAMPLED, TEXT_TAG] = [1, 1, 0];

type Value = [type: number, bytes: Buffer];

const hex = (digits: string) => Buffer.from(digits, 'hex');
const i32 = (value: number): Value => [I32, hex(value.toString(16).padStart(8, '0'))];
const i64 = (digits: string): Value => [I64, hex(digits.padStart(16, '0'))];
const microseconds = (nanoseconds: bigint) => i64((nanoseconds / 1000n).toString(16));
const text = (value: string): Value => [
  STRING,
  Buffer.concat([i32(Buffer.byteLength(value))[1], Buffer.from(value)]),
];
const list = (structs: Value[]): Value => [
  LIST,
  Buffer.concat([Buffer.of(STRUCT), i32(structs.length)[1], ...structs.map(([, bytes]) => bytes)]),
];

/** Its fields are numbered from 1. */
function struct(...fields: Value[]): Value {
  const parts = fields.flatMap(([type, bytes], index) => [Buffer.of(type, 0, index + 1), bytes]);
  return [STRUCT, Buffer.concat([...parts, Buffer.of(0)])];
}

const idsOf = ({ traceId, spanId }: Span['links'][number]) =>
  [traceId.slice(16), traceId.slice(0, 16), spanId].map(i64);

const tagsOf = (attributes: Span['attributes']) =>
  list(
    Object.entries(attributes).map(([key, value]) => struct(text(key), i32(TEXT_TAG), text(String(value)))),
  );

const spanOf = (span: Span) =>
  struct(
    ...idsOf(span),
    i64('0'),
    text(span.name),
    list(span.links.map((link) => struct(i32(FOLLOWS_FROM), ...idsOf(link)))),
    i32(SAMPLED),
    microseconds(BigInt(span.startTimeUnixNano)),
    microseconds(BigInt(span.endTimeUnixNano) - BigInt(span.startTimeUnixNano)),
    tagsOf(span.attributes),
    list(
      span.events.map((event) => struct(microseconds(BigInt(event.timeUnixNano)), tagsOf(event.attributes))),
    ),
  );

/** The spans of one service as a `Batch` of jaeger.thrift, in Thrift's binary protocol. */
export function toJaegerBatch(spans: Span[]): Buffer {
  return struct(struct(text(String(spans[0].resource['service.name']))), list(spans.map(spanOf)))[1];
}
