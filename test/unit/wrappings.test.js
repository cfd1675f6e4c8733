import { describe, expect, test } from 'vitest';
import { fileWith, shell } from '../support/files.js';
import { makeImage, noStart, withFiles } from '../support/in-memory.js';
import { tarOf } from '../support/tars.js';
import { SOLUTION } from '../support/tasks.js';
import { githubToken, random } from '../support/tokens.js';
import { WRAPPINGS } from '../support/wrappings.js';

describe('no byte is passed over', () => {
  const wrapped = (held) =>
    withFiles(Object.fromEntries(Object.entries(WRAPPINGS).map(([name, [wrap]]) => [`opt/${name}`, wrap(held)])));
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

  test('a deb is no level of nesting', async () => {
    const script =
      'gzip -c held > x.gz; zip -q a.jar x.gz; tar -cJf data.tar.xz a.jar; echo 2.0 > debian-binary; ar rc f debian-binary data.tar.xz; cat f';
    const { findings, gaps } = await noStart(await withFiles({ 'a.deb': shell(script, { held: githubToken() }) }));
    expect([findings, gaps]).toEqual([['error secret /a.deb!data.tar.xz!a.jar!x.gz'], []]);
  });

  test('a launcher is still searched itself', async () => {
    const file = shell('zip -q z.zip held; cat launcher z.zip', { launcher: SOLUTION, held: SOLUTION.slice(-40) });
    expect((await noStart([await withFiles({ 'opt/f': file }), ...answers()])).findings).toEqual([
      'error answer-content /opt/f',
    ]);
  });

  test('a member that the directory of a zip leaves out is reported', async () => {
    const script = `python3 -c "import zipfile; z = zipfile.ZipFile('z', 'w', 8); z.writestr('a', 'a'); z.writestr('b', 'b'); z.filelist.pop(); z.close()"; cat z`;
    expect((await noStart(await withFiles({ 'opt/z': shell(script) }))).findings).toEqual([
      'warning unread-data /opt/z',
    ]);
  });

  test('no password of a credential file is dropped, however many come before it', async () => {
    const lines = Array.from({ length: 25 }, (_, at) => `${'#'.repeat(3000)}\nPASSWORD_${at}=${random(30)}7q`);
    expect((await noStart(await withFiles({ '.env': lines.join('\n') }))).findings).toHaveLength(25);
  });

  test("what follows a layer's end ships with the image", async () => {
    const layer = Buffer.concat([await tarOf({ a: '' }), Buffer.from(githubToken())]);
    const { image } = await noStart(await makeImage({ layers: [layer] }));
    expect(image.findings).toMatchObject([{ check: 'secret', exposure: 'lower-layer' }]);
  });
});
