// Writes docs/schemas from the zod schemas: npx tsx scripts/write-schemas.ts
import { writeFileSync } from 'node:fs';
import { schemaFiles } from '../src/intake/json-schemas.js';

for (const [name, schema] of Object.entries(schemaFiles())) {
  writeFileSync(new URL(`../docs/schemas/${name}`, import.meta.url), `${JSON.stringify(schema, null, 2)}\n`);
  console.log(`Wrote docs/schemas/${name}`);
}
