// Builds the sample images and tasks, audits them, repairs one, and compares each with its expected.json.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { brief, buildSamples, ROOT, SAMPLE_TASKS, SAMPLES, TASK_ARGUMENTS } from './lib/samples.mjs';

console.error(`Building ${SAMPLES.length} sample images.`);
await buildSamples();

function audit(...args) {
  const out = mkdtempSync(join(tmpdir(), 'cleanroom-demo-'));
  spawnSync(process.execPath, ['dist/cli/main.js', ...args, '--pull', 'never', '--out', out], {
    cwd: ROOT,
    stdio: 'inherit',
  });
  const { images } = JSON.parse(readFileSync(join(out, 'report.json'), 'utf8'));
  rmSync(out, { recursive: true });
  return images;
}

const results = audit();
console.log(`\n$ audit-cleanroom ${TASK_ARGUMENTS.join(' ')}`);
results.push(...audit(...TASK_ARGUMENTS));

const REPAIR = ['fix', 'cleanroom-sample/git-future', '--tag', '{id}:repaired'];
console.log(`\n$ audit-cleanroom ${REPAIR.join(' ')}`);
const [repaired] = audit(...REPAIR);
if (repaired.status !== 'passed' || repaired.repair.actions.length === 0) process.exitCode = 1;

console.log('\nEach sample, against the findings expected of it:');
for (const { name, image = name, about, findings } of [...SAMPLES, ...SAMPLE_TASKS]) {
  const result = results.find(({ target }) => target === image);
  const got = [
    ...(result?.findings.map(brief) ?? ['not audited']),
    ...(result?.gaps.map(({ reason }) => reason) ?? []),
  ].sort();
  const isAsExpected = JSON.stringify(got) === JSON.stringify(findings.toSorted());
  console.log(
    `${isAsExpected ? 'ok   ' : 'WRONG'} ${findings.some((each) => !each.startsWith('note')) ? 'leaks' : 'clean'}  ${name.padEnd(28)} ${about}`,
  );
  if (isAsExpected) continue;
  console.log(`      expected: ${findings.join('; ')}\n      got: ${got.join('; ')}`);
  process.exitCode = 1;
}
console.log(
  `\n${process.exitCode ? 'Not all' : 'All'} results are as expected. In an engine of yours, the images stay as cleanroom-sample/*.`,
);
