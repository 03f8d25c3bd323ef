import { parseEnv } from 'node:util';
import { describe, expect, test } from '@jest/globals';
import ipaddr from 'ipaddr.js';
import { createDestinationPolicy } from '../../src/egress/policy.js';
import { loadSettings, settingVariables } from '../../src/base/settings.js';
import { readYaml, secrets, SHUTDOWN_MARGIN_SECONDS } from './files.js';

const [kustomization] = readYaml('deploy/kubernetes/base/kustomization.yaml');
const resources = kustomization.resources.flatMap((file) => readYaml(`deploy/kubernetes/base/${file}`));
const [configMap] = kustomization.configMapGenerator;
const configured = parseEnv(configMap.literals.join('\n'));
const secret = { ...secrets, REDIS_URL: 'redis://:f00d@redis:6379' };

const find = (kind: string, role: string) =>
  resources.find((resource) => resource.kind === kind && resource.metadata.name.endsWith(`-${role}`));

function workloadOf(role: string) {
  const { metadata, spec: pod } = find('Deployment', role).spec.template;
  const [container] = pod.containers;
  const referenced = container.env.map(({ name, valueFrom }) => [name, secret[valueFrom.secretKeyRef.key]]);
  const environment = { ...configured, ...Object.fromEntries(referenced) };
  const settings = loadSettings(environment, {}, { needsAdminToken: role === 'admin' });
  return { metadata, pod, container, environment, settings };
}

describe.each(['worker', 'admin'])('%s', (role) => {
  const { metadata, pod, container, environment, settings } = workloadOf(role);

  test('has known settings, and no others', () => {
    expect(settingVariables).toEqual(expect.arrayContaining(Object.keys(environment)));
    expect(settings.redisUrl).toBe(secret.REDIS_URL);
  });

  test('listens where it is probed and scraped', () => {
    const port = settings[`${role}Port`];
    expect(settings.host).toBe('0.0.0.0');
    expect(container.ports).toEqual([{ name: 'http', containerPort: port }]);
    expect(metadata.annotations['prometheus.io/port']).toBe(String(port));
  });

  test('has longer to stop than it can need', () => {
    const pause = Number(container.lifecycle?.preStop.exec.command[1] ?? 0);
    expect(pod.terminationGracePeriodSeconds).toBeGreaterThan(
      pause + settings.timeoutMs / 1000 + SHUTDOWN_MARGIN_SECONDS,
    );
  });
});

test('no secret is in the ConfigMap, and workers have no admin token', () => {
  expect(Object.keys(configured).filter((name) => /URL|PASSWORD|KEYS|TOKEN/.test(name))).toEqual([]);
  expect(workloadOf('worker').settings.adminToken).toEqual([]);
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
