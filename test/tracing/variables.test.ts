import { expect, test } from '@jest/globals';
import { findCollector } from '../../src/base/tracing/collector.js';
import { exampleValues } from '../deploy/files.js';

const ENDPOINT = 'OTEL_EXPORTER_OTLP_ENDPOINT';
const on = { [ENDPOINT]: 'http://collector:4318' };

test.each([
  [on, 'http://collector:4318/v1/traces', 'http/protobuf'],
  [{ ...exampleValues, ...on }, 'http://collector:4318/v1/traces', 'http/protobuf'],
  [{ [ENDPOINT]: ' https://collector/otlp/ \n' }, 'https://collector/otlp/v1/traces', 'http/protobuf'],
  [{ ...on, OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: 'http://other/in' }, 'http://other/in', 'http/protobuf'],
  [
    { ...on, OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc', OTEL_EXPORTER_OTLP_TRACES_PROTOCOL: 'HTTP/JSON' },
    'http://collector:4318/v1/traces',
    'http/json',
  ],
])('finds the collector and its protocol, case %#', (environment, url, protocol) => {
  expect(JSON.parse(JSON.stringify(findCollector(environment)))).toEqual({ url, protocol });
});

test.each([
  {},
  { [ENDPOINT]: ' ', OTEL_SERVICE_NAME: 'notify' },
  { ...on, OTEL_SDK_DISABLED: 'TRUE' },
  { ...on, OTEL_TRACES_EXPORTER: 'none' },
])('%j leaves tracing off', (environment) => {
  expect(findCollector(environment)).toBeUndefined();
});

test.each([
  [ENDPOINT, 'collector:4318'],
  [ENDPOINT, 'user:hunter2@'],
  ['OTEL_EXPORTER_OTLP_PROTOCOL', 'grpc'],
  ['OTEL_TRACES_EXPORTER', 'zipkin'],
])('a wrong %s is named, without its value %s', (name, value) => {
  const found = findCollector({ ...on, [name]: value });
  expect(found).toEqual({ mistake: expect.stringMatching(`^${name} must be`) });
  expect(JSON.stringify(found)).not.toContain(value);
});
