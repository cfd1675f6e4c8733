import { expect, test } from 'vitest';
import { unexpectedProcess } from './check.js';

const runtime = {
  processes: [{ argv: ['sleep'] }, { argv: ['sh', '-c', 'two words'] }],
  trace: [
    { kind: 'program', argv: ['curl'] },
    { kind: 'program', argv: ['absent'], error: 'ENOENT' },
  ],
};

test.each([
  [['sleep *'], ["sh -c 'two words'", 'curl']],
  [['sleep', "sh -c 'two *'", 'curl'], []],
])('with %j allowed, what ran leaves %j', (allowProcesses, names) => {
  const { findings } = unexpectedProcess.find({ task: { allowProcesses }, runtime });
  expect(findings.map((finding) => unexpectedProcess.word(finding).name)).toEqual(names);
});
