import { parseEnv } from 'node:util';
import { expect, test } from '@jest/globals';
import { loadSettings, settingVariables } from '../../src/base/settings.js';
import { example, exampleValues, read, secrets } from './files.js';

test('lists every setting and every variable of the Compose file, once, and nothing else but those of OpenTelemetry', () => {
  const composeVariables = read('docker-compose.yml').match(/(?<=\$\{)\w+/g) ?? [];
  const listed = example.match(/(?<=^(# )?)[A-Z_]+(?==)/gm);
  expect(listed?.filter((name) => !name.startsWith('OTEL_')).sort()).toEqual(
    [...new Set([...settingVariables, ...composeVariables])].sort(),
  );
});

test('shows the real default of every setting that has one', () => {
  const defaults = loadSettings(secrets);
  expect(loadSettings({ ...exampleValues, ...secrets })).toEqual(defaults);

  const withDefault = Object.values(defaults).filter((value) => String(value) !== '');
  const shown = settingVariables.filter((name) => exampleValues[name] !== '' || name in secrets);
  expect(shown).toHaveLength(withDefault.length);
});

test('holds no usable secret, and a copy names the ones to fill in', () => {
  const copy = parseEnv(example) as Record<string, string>;
  expect({ ...copy }).toEqual({
    NOTIFY_ENCRYPTION_KEYS: '',
    NOTIFY_ADMIN_TOKEN: '',
    BUNDLED_REDIS_PASSWORD: '',
  });
  expect(() => loadSettings(copy, {}, { needsAdminToken: true })).toThrow(
    /NOTIFY_ENCRYPTION_KEYS is required[^]*NOTIFY_ADMIN_TOKEN is required/,
  );
});
