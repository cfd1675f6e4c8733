import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { cli, noStart } from '../support/command.js';
import { shell } from '../support/files.js';
import { docker, makeImage, withFiles } from '../support/images.js';
import { refusingInfo, throughSocket } from '../support/proxy.js';
import { withReport } from '../support/reports.js';
import { symlink, tarOf } from '../support/tars.js';
import { githubToken, random } from '../support/tokens.js';

const { Driver, DockerRootDir } = await docker.info();
const isInReach = process.getuid() === 0 && ['overlay2', 'overlayfs'].includes(Driver) && existsSync(DockerRootDir);

const audited = (args, intercept) => throughSocket((env) => noStart([...args, '--no-cache'], { env }), intercept);
const outcome = ({ findings, gaps, exports }) => ({ findings, gaps, exports });

describe.runIf(isInReach).concurrent("root reads layers from the engine's storage", () => {
  test('with the same report as from an export, which it takes where the engine does not say where that is', async () => {
    const long = `opt/${'é'.repeat(120)}/key`;
    const first = {
      [long]: githubToken(),
      'opt/deleted': githubToken(),
      'opt/hidden/key': githubToken(),
      'opt/large': `${random(20).repeat(60_000)} ${githubToken()}`,
      'opt/linked': { type: 'link', linkname: 'opt/large' },
      'opt/pointer': symlink('/etc/shadow'),
      'opt/empty': '',
    };
    const second = await tarOf({ 'opt/.wh.deleted': '', 'opt/hidden/.wh..wh..opq': '', 'opt/plain': 'x' });
    const names = [await makeImage({ layers: [first, second] }), await withFiles({ 'opt/plain': random(9) })];
    const [stored, exported] = [await audited(names), await audited(names, refusingInfo)];
    const paths = ['opt/deleted', 'opt/hidden/key', 'opt/large', 'opt/linked', long];
    expect([outcome(stored), exported.exports]).toEqual([
      { findings: paths.map((path) => `error secret /${path}`).sort(), gaps: [], exports: 0 },
      1,
    ]);
    const timeless = ({ report }) => report.images.map((image) => ({ ...image, durationMs: 0 }));
    expect(timeless(stored)).toEqual(timeless(exported));
  });

  test('and repairs an image with no export', async () => {
    const name = await withFiles({ 'tmp/key': githubToken() });
    const flags = ['-f', 'json', '--pull', 'never', '--no-start', '--no-cache', '--tag', `${name}-clean`];
    const fixed = await throughSocket(async (env) => withReport(await cli(['fix', name, ...flags], { env })));
    expect([fixed.code, fixed.exports]).toEqual([0, 0]);
    expect(outcome(await audited([`${name}-clean`], refusingInfo))).toEqual({ findings: [], gaps: [], exports: 1 });
  });

  test.runIf(Driver === 'overlay2')('a layer with a name that is not UTF-8 comes from the export', async () => {
    const layer = shell(`mkdir opt; mv key "opt/$(printf '\\377')"; tar -c opt`, { key: githubToken() });
    expect(outcome(await audited([await makeImage({ layers: [layer] })]))).toEqual({
      findings: [expect.stringMatching(/^error secret \/opt\//)],
      gaps: [],
      exports: 1,
    });
  });

  test.runIf(Driver === 'overlay2')('a stored file that is no longer what the layer has is not clean', async () => {
    const name = await withFiles({ key: githubToken() });
    const file = join((await docker.getImage(name).inspect()).GraphDriver.Data.UpperDir, 'key');
    writeFileSync(file, readFileSync(file).fill(' '));
    const { code, gaps } = await audited([name]);
    expect([code, gaps]).toEqual([3, ['layers']]);
  });
});
