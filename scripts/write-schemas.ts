// Writes docs/schemas from the zod schemas, and the PrometheusRule from the alert rules: npx tsx scripts/write-schemas.ts
import { readFileSync, writeFileSync } from 'node:fs';
import { parse, stringify } from 'yaml';
import { schemaFiles } from '../src/intake/json-schemas.js';

for (const [name, schema] of Object.entries(schemaFiles())) {
  writeFileSync(new URL(`../docs/schemas/${name}`, import.meta.url), `${JSON.stringify(schema, null, 2)}\n`);
  console.log(`Wrote docs/schemas/${name}`);
}

// Kustomize cannot take a resource's content from another file.
const spec: unknown = parse(
  readFileSync(new URL('../deploy/prometheus/alerts.yml', import.meta.url), 'utf8'),
);
const resource = {
  apiVersion: 'monitoring.coreos.com/v1',
  kind: 'PrometheusRule',
  metadata: { name: 'cronengine-notify' },
  spec,
};
writeFileSync(
  new URL('../deploy/kubernetes/monitoring/prometheus-rule.yaml', import.meta.url),
  `# Made from deploy/prometheus/alerts.yml by \`npm run schemas\`. Do not edit.\n${stringify(resource, { lineWidth: 0, singleQuote: true })}`,
);
