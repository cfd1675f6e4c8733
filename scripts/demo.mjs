// Builds the samples, audits them with the repository's config, and compares each with its expected.json.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { brief, buildSamples, ROOT, SAMPLES } from './lib/samples.mjs';

console.error(`Building ${SAMPLES.length} sample images.`);
await buildSamples();

const out = mkdtempSync(join(tmpdir(), 'cleanroom-demo-'));
spawnSync(process.execPath, ['dist/cli/main.js', '--pull', 'never', '--out', out], { cwd: ROOT, stdio: 'inherit' });
const report = JSON.parse(readFileSync(join(out, 'report.json'), 'utf8'));
rmSync(out, { recursive: true });

console.log('\nEach sample, against the findings expected of it:');
for (const { name, image, about, findings } of SAMPLES) {
  const result = report.images.find(({ target }) => target === image);
  const got = [
    ...(result?.findings.map(brief) ?? ['not audited']),
    ...(result?.gaps.map(({ reason }) => reason) ?? []),
  ].sort();
  const isAsExpected = JSON.stringify(got) === JSON.stringify(findings.toSorted());
  console.log(
    `${isAsExpected ? 'ok   ' : 'WRONG'} ${findings.length > 0 ? 'leaks' : 'clean'}  ${name.padEnd(28)} ${about}`,
  );
  if (isAsExpected) continue;
  console.log(`      expected: ${findings.join('; ')}\n      got: ${got.join('; ')}`);
  process.exitCode = 1;
}
