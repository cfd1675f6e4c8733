import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { makeImage } from '../support/images.js';
import { bash, projectWith } from '../support/project.js';
import { password } from '../support/tokens.js';

test("a call leaves no password in its program's heap, and V8's flags as they were", async () => {
  const [inFile, inVariable, inStep] = [password(), password(), password()];
  const image = await makeImage({
    layers: [{ 'opt/url': `postgres://app:${inFile}@db.internal/x`, [`tmp/${inFile}`]: '' }],
    config: { Env: [`DB_PASSWORD=${inVariable}`] },
    steps: [`RUN login --password ${inStep}`],
  });
  const cwd = projectWith({
    'use.mjs': `import { cachedDataVersionTag as flags, writeHeapSnapshot } from 'node:v8';
      import { audit } from 'audit-cleanroom';
      const before = flags();
      const { images } = await audit({ targets: ['${image}'], pull: 'never', noCache: true });
      writeHeapSnapshot('heap');
      console.log(images[0].findings.filter(({ check }) => check === 'secret').length, flags() === before);`,
  });
  expect(await bash('node use.mjs', cwd)).toEqual({ code: 0, output: '3 true\n' });
  const heap = readFileSync(join(cwd, 'heap'), 'latin1');
  expect([inFile, inVariable, inStep].map((each) => heap.includes(each))).toEqual([false, false, false]);
});
