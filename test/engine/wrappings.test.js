import { describe, expect, test } from 'vitest';
import { noStart } from '../support/command.js';
import { fileWith, folderWith, shell } from '../support/files.js';
import { makeImage, tarOf, withFiles } from '../support/images.js';
import { SOLUTION } from '../support/tasks.js';
import { githubToken } from '../support/tokens.js';

const python = (code) =>
  `python3 -c "import bz2, sys, zipfile; out = sys.stdout.buffer; data = open('held', 'rb').read(); ${code}"`;

/** Each prints a file that wraps the file `held`, and names the path at which that is found. */
const WRAPPINGS = {
  'zip-after-shebang': ['echo "#!/bin/sh" > f; zip -q z.zip held; cat f z.zip', '!held'],
  'zip-after-program': ['cp /bin/true f.zip; zip -q z.zip held; cat z.zip >> f.zip; zip -qA f.zip; cat f.zip', '!held'],
  'second-tar': ['echo a > a; tar -c a; tar -c held', '!held'],
  'gzip-after-tar': ['echo a > a; tar -c a; gzip -c held', '!(after the end of the tar)'],
  bzip2: [python('out.write(bz2.compress(data))'), ''],
  'second-bzip2-stream': [python('out.write(bz2.compress(bytes(300000)) + bz2.compress(data))'), ''],
  'bzip2-in-zip': [
    `${python("z = zipfile.ZipFile('z', 'w', zipfile.ZIP_BZIP2); z.write('held'); z.close()")}; cat z`,
    '!held',
  ],
  ar: ['gzip -c held > a-name-of-more-than-sixteen.gz; ar rc f a-name*; cat f', '!a-name-of-more-than-sixteen.gz'],
};

describe.concurrent('no byte is passed over', () => {
  const wrapped = (held) =>
    withFiles(
      Object.fromEntries(Object.entries(WRAPPINGS).map(([name, [script]]) => [`opt/${name}`, shell(script, { held })])),
    );
  const answers = () => ['--answers', fileWith('solve.sh', SOLUTION)];

  test('a token and an answer are found in each wrapping', async () => {
    const { findings, gaps } = await noStart([await wrapped(`${SOLUTION}# ${githubToken()}\n`), ...answers()]);
    const paths = Object.entries(WRAPPINGS).map(([name, [, inner]]) => `/opt/${name}${inner}`);
    expect([findings, gaps]).toEqual([
      paths.flatMap((path) => [`error answer-content ${path}`, `error secret ${path}`]).sort(),
      [],
    ]);
  });

  test('the same wrappings around something else are quiet', async () => {
    const { findings, image } = await noStart([await wrapped('nothing of note\n'.repeat(20)), ...answers()]);
    expect([findings, image.unopened]).toEqual([[], []]);
  });

  test('a launcher is still searched itself', async () => {
    const file = shell('zip -q z.zip held; cat launcher z.zip', { launcher: SOLUTION, held: SOLUTION.slice(-40) });
    expect((await noStart([await withFiles({ 'opt/f': file }), ...answers()])).findings).toEqual([
      'error answer-content /opt/f',
    ]);
  });

  test("what follows a layer's end ships with the image", async () => {
    const layer = Buffer.concat([await tarOf({ a: '' }), Buffer.from(githubToken())]);
    const { image } = await noStart(await makeImage({ layers: [layer] }));
    expect(image.findings).toMatchObject([{ check: 'secret', exposure: 'lower-layer' }]);
  });

  test('an answer counts whatever its name, and a licence does not', async () => {
    const code = Array.from(
      { length: 6 },
      (_, at) => `license_days_${at} = license.expiry_window(order, ${at})\n`,
    ).join('');
    const licence =
      'Anyone may use, copy and change this program as they please.\nIt comes as is, with no promise of any kind.\n';
    const folder = folderWith({ 'LICENSE.py': code, LICENSE: licence, '.gitignore': '__pycache__/\n*.egg-info/\n' });
    const image = await withFiles({
      'opt/a': `${code}# more`,
      'opt/LICENSE': licence,
      'opt/.gitignore': '__pycache__/\n*.egg-info/\n',
    });
    expect((await noStart([image, '--answers', folder])).findings).toEqual(['error answer-content /opt/a']);
  });
});
