// Usage: node scripts/public-test-keys.mjs FOLDER...
// Given the Lib/test folders of CPython releases, rewrites the list of their secrets' digests. Run `npm run build` first.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { hitOf, SecretDetector } from '../dist/scan/secrets/detector.js';

const scanner = new SecretDetector();
const digests = new Set();
for (const folder of process.argv.slice(2)) {
  for (const entry of readdirSync(folder, { recursive: true, withFileTypes: true }).filter((each) => each.isFile())) {
    for (const match of scanner.scan(readFileSync(join(entry.parentPath, entry.name)), true))
      digests.add(hitOf(match).digest);
  }
}
writeFileSync(
  'src/scan/secrets/public-test-keys.ts',
  `/**
 * Digests of the keys in CPython's test suite. A Python built from source has no manifest to vouch for them.
 * Written by scripts/public-test-keys.mjs.
 */
export const PUBLIC_TEST_KEYS = new Set([
${[...digests]
  .sort()
  .map((digest) => `  '${digest}',\n`)
  .join('')}]);
`,
);
