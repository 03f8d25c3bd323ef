import type { Environment } from '../settings.js';

const PROTOCOLS = ['http/protobuf', 'http/json'] as const;

/** Where spans go. Its URL may hold a password. */
export interface Collector {
  url: URL;
  protocol: (typeof PROTOCOLS)[number];
}

/**
 * The collector that OpenTelemetry's variables name, if tracing is on. A mistake in them stops nothing else, since they
 * are often set for a whole cluster or for the application around the library.
 */
export function findCollector(environment: Environment): Collector | { mistake: string } | undefined {
  const valueOf = (name: string): string => environment[name]?.trim() ?? '';
  const wordsOf = (name: string): string => valueOf(name).toLowerCase();
  const variableFor = (option: string): string =>
    `OTEL_EXPORTER_OTLP_${valueOf(`OTEL_EXPORTER_OTLP_TRACES_${option}`) && 'TRACES_'}${option}`;
  const [endpointVariable, protocolVariable] = [variableFor('ENDPOINT'), variableFor('PROTOCOL')];
  const exporters = wordsOf('OTEL_TRACES_EXPORTER') || 'otlp';
  if (valueOf(endpointVariable) === '' || wordsOf('OTEL_SDK_DISABLED') === 'true' || exporters === 'none')
    return undefined;

  if (!exporters.split(/\s*,\s*/).includes('otlp'))
    return { mistake: 'OTEL_TRACES_EXPORTER must be otlp or none' };
  const protocol = PROTOCOLS.find((each) => each === (wordsOf(protocolVariable) || PROTOCOLS[0]));
  if (protocol === undefined) return { mistake: `${protocolVariable} must be ${PROTOCOLS.join(' or ')}` };
  const url = URL.parse(valueOf(endpointVariable));
  if (url === null || !/^https?:$/.test(url.protocol))
    return { mistake: `${endpointVariable} must be a URL that starts with http:// or https://` };
  if (!endpointVariable.includes('TRACES')) url.pathname = url.pathname.replace(/\/*$/, '/v1/traces');
  return { url, protocol };
}
