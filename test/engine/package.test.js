import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from '../../scripts/lib/samples.mjs';
import { folderWith } from '../support/files.js';
import { withFiles } from '../support/images.js';
import { bash } from '../support/project.js';

test('the packed package passes publint, and works outside the checkout after a plain install that compiles nothing', async () => {
  const cwd = folderWith({
    'package.json': { type: 'module' },
    'use.js': `import { audit } from 'audit-cleanroom';
      const { images } = await audit({ targets: [process.argv[2]], pull: 'never' });
      console.log(images[0].findings.map(({ path }) => path).join());`,
    'use.ts': `import { audit, type Report } from 'audit-cleanroom';
      export const report: Report = await audit({ targets: ['a'] });
      // @ts-expect-error
      await audit({ pull: 'sometimes' });`,
  });
  // From a copy with no scripts: packing the checkout would rebuild dist/ under the other tests.
  const copy = `mkdir copy; cd ${ROOT}; cp -r $(node -p "require('./package.json').files.join(' ')") package.json README.md LICENSE ${cwd}/copy; cd ${cwd}`;
  const install =
    '(cd copy; npm pkg delete scripts; npm pack --silent); npm install --silent --prefer-offline --no-audit ./copy/*.tgz';
  const tools = `${ROOT}/node_modules/.bin`;
  const check = `${tools}/publint --strict copy/*.tgz; ${tools}/tsc --noEmit --strict --module nodenext --target es2022 --skipDefaultLibCheck use.ts`;
  const { NODE_EXTRA_CA_CERTS } = process.env;
  expect(await bash([copy, install, check].join('\n'), cwd, { NODE_EXTRA_CA_CERTS })).toMatchObject({ code: 0 });
  expect(await bash('find node_modules -name binding.gyp -o -name "*.node"', cwd)).toEqual({ code: 0, output: '' });
  const image = await withFiles({ 'tmp/leak': '' });
  expect(await bash(`node use.js ${image}`, cwd)).toEqual({ code: 0, output: '/tmp/leak\n' });
  const { code, output } = await bash(`audit-cleanroom ${image} --preset swe-bench --format html`, cwd);
  expect([code, output]).toEqual([1, expect.stringContaining('/tmp/leak')]);
  expect(readFileSync(join(cwd, 'node_modules/audit-cleanroom/dist/bundled/LICENSES.txt'), 'utf8')).toMatch(
    /^zod [\d.]+ \(MIT\)\n\nMIT License/m,
  );
}, 240_000);
