import { parseEnv } from 'node:util';
import { describe, expect, test } from '@jest/globals';
import ipaddr from 'ipaddr.js';
import { createDestinationPolicy } from '../../src/egress/policy.js';
import { loadSettings, settingVariables } from '../../src/base/settings.js';
import { exampleValues, read, readYaml, secrets, SHUTDOWN_MARGIN_SECONDS } from './files.js';

const [kustomization] = readYaml('deploy/kubernetes/base/kustomization.yaml');
const resources = kustomization.resources.flatMap((file) => readYaml(`deploy/kubernetes/base/${file}`));
const [configMap] = kustomization.configMapGenerator;
const configured = parseEnv(configMap.literals.join('\n'));
const secret = { ...secrets, REDIS_URL: 'redis://:f00d@redis:6379' };

const find = (kind: string, role: string) =>
  resources.find((resource) => resource.kind === kind && resource.metadata.name.endsWith(`-${role}`));

function workloadOf(role: string, config = configured, stored: object = secret) {
  const { metadata, spec: pod } = find('Deployment', role).spec.template;
  const [container] = pod.containers;
  const environment = Object.assign(
    {},
    ...container.envFrom.map(({ secretRef }) => (secretRef ? stored : config)),
    ...container.env.map(({ name, value }) => ({ [name]: value })),
  );
  const settings = loadSettings(environment, {}, { needsAdminToken: role === 'admin' });
  return { metadata, pod, container, environment, settings };
}

describe.each(['worker', 'admin'])('%s', (role) => {
  const { metadata, pod, container, environment, settings } = workloadOf(role);

  test('has known settings, and no others', () => {
    expect(settingVariables).toEqual(expect.arrayContaining(Object.keys(environment)));
    expect(settings.redisUrl).toBe(secret.REDIS_URL);
  });

  test('gets every setting from the Secret or the ConfigMap, but the passwords that only the other needs', () => {
    const all = {
      ...Object.fromEntries(Object.entries(exampleValues).filter(([, value]) => value !== '')),
      ...secret,
      NOTIFY_SMTP_URL: 'smtp://a:f00f@relay',
      NOTIFY_EMAIL_FROM: 'alerts@example.com',
      NOTIFY_PROXY_URL: 'http://a:f00f@proxy',
    };
    const withheld =
      role === 'worker' ? { NOTIFY_ADMIN_TOKEN: '' } : { NOTIFY_SMTP_URL: '', NOTIFY_PROXY_URL: '' };
    expect(workloadOf(role, configured, all).environment).toEqual({ ...all, ...withheld });
    expect(workloadOf(role, all, {}).environment).toEqual({ ...all, ...withheld });
  });

  test('listens where it is probed and scraped', () => {
    const port = settings[`${role}Port`];
    expect(settings.host).toBe('0.0.0.0');
    expect(container.ports).toEqual([{ name: 'http', containerPort: port }]);
    expect(metadata.annotations['prometheus.io/port']).toBe(String(port));
    const [{ spec }] = readYaml('deploy/kubernetes/monitoring/pod-monitor.yaml');
    expect(metadata.labels).toMatchObject(spec.selector.matchLabels);
    expect(spec.podMetricsEndpoints).toMatchObject([{ port: 'http' }]);
  });

  test('has longer to stop than it can need', () => {
    const pause = Number(container.lifecycle?.preStop.exec.command[1] ?? 0);
    expect(pod.terminationGracePeriodSeconds).toBeGreaterThan(
      pause + settings.timeoutMs / 1000 + SHUTDOWN_MARGIN_SECONDS,
    );
  });
});

test('no secret is in the ConfigMap', () => {
  expect(Object.keys(configured).filter((name) => /URL|PASSWORD|KEYS|TOKEN/.test(name))).toEqual([]);
});

test('under the example overlay, a relay in the Secret is all that mail needs', () => {
  const [{ configMapGenerator }] = readYaml('deploy/kubernetes/example/kustomization.yaml');
  const config = { ...configured, ...parseEnv(configMapGenerator[0].literals.join('\n')) };
  const { settings } = workloadOf('worker', config, { ...secret, NOTIFY_SMTP_URL: 'smtp://relay' });
  expect(settings).toMatchObject({ smtpUrl: 'smtp://relay', emailFrom: 'Example <alerts@example.com>' });
});

describe('the alert rules', () => {
  const [rules] = readYaml('deploy/prometheus/alerts.yml');

  test('are those of the PrometheusRule; if not, run: npm run schemas', () => {
    expect(readYaml('deploy/kubernetes/monitoring/prometheus-rule.yaml')[0].spec).toEqual(rules);
  });

  test('each link to a section of the runbooks', () => {
    const sections = [...read('docs/runbooks.md').matchAll(/^## (.+)/gm)].map(
      ([, title]) => `docs/runbooks.md#${title.toLowerCase().replaceAll(' ', '-')}`,
    );
    const alerts = rules.groups.flatMap((group) => group.rules).filter(({ alert }) => alert);
    expect(alerts.length).toBeGreaterThan(10);
    expect(alerts.filter(({ annotations }) => !sections.includes(annotations.runbook_url))).toEqual([]);
  });
});

test('KEDA adds workers before they are full', () => {
  const [{ spec }] = readYaml('deploy/kubernetes/keda/scaled-object.yaml');
  expect(spec.scaleTargetRef.name).toBe(find('Deployment', 'worker').metadata.name);
  expect(Number(spec.triggers[0].metadata.threshold)).toBeLessThan(workloadOf('worker').settings.concurrency);
});

test('the NetworkPolicy and the egress guard agree at the edges of every special range', () => {
  const blocks = find('NetworkPolicy', 'worker').spec.egress[0].to.map(({ ipBlock }) => ipBlock);
  const holds = (range: string, address) =>
    ipaddr.parseCIDR(range)[0].kind() === address.kind() && address.match(ipaddr.parseCIDR(range));
  const isOpen = (address) =>
    blocks.some(({ cidr, except }) => holds(cidr, address) && !except.some((range) => holds(range, address)));

  const special = [ipaddr.IPv4, ipaddr.IPv6]
    .flatMap((family) => Object.values(family.prototype['SpecialRanges']).flat(2))
    .flatMap((part, index, parts) => (index % 2 === 0 ? `${part}/${parts[index + 1]}` : []));
  expect(special).toContain('169.254.0.0/16');
  const ranges = [...special, '168.63.129.16/32', ...blocks.flatMap(({ except }) => except)];
  const edges = ranges.flatMap((range) => {
    const family = range.includes(':') ? ipaddr.IPv6 : ipaddr.IPv4;
    return [family.networkAddressFromCIDR(range), family.broadcastAddressFromCIDR(range)];
  });

  const guard = createDestinationPolicy();
  const addresses = [...edges, ipaddr.parse('8.8.8.8'), ipaddr.parse('2606:4700::1111')];
  const disputed = addresses.filter(
    (address) => isOpen(address) !== guard.checkAddress(String(address)).allowed,
  );
  expect(disputed.map(String)).toEqual([]);
});
