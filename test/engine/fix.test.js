import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { auditJson, cli, MAIN } from '../support/command.js';
import { folderWith, shell } from '../support/files.js';
import { BUSYBOX, docker, inContainer, makeImage, running, withFiles } from '../support/images.js';
import { imageFile } from '../support/in-memory.js';
import { ENGINE, startProxy } from '../support/proxy.js';
import { withReport } from '../support/reports.js';
import { BASE_COMMIT } from '../support/repos.js';
import { benchmarkWith, FROM, harborTask, SOLUTION, under } from '../support/tasks.js';
import { githubToken, password, random } from '../support/tokens.js';

const newName = () => `cleanroom-test/${random(8).toLowerCase()}`;
const inspect = (name) =>
  docker
    .getImage(name)
    .inspect()
    .catch(() => undefined);
const fixJson = async (args, options) =>
  withReport(await cli(['fix', '-f', 'json', '--pull', 'never', '--settle', '0', ...args], options));

describe.concurrent('fix', () => {
  test("cuts a sample's future: git still works in it, the base is shared, and a second run gives the same image", async () => {
    const [original, name] = ['cleanroom-sample/git-future', newName()];
    const before = await inspect(original);
    const { code, image } = await fixJson([original, '--tag', `${name}:clean`]);
    expect([code, image.repair]).toMatchObject([
      0,
      { image: `${name}:clean`, left: [], actions: [{ action: 'cut-history', path: '/workspace/.git' }] },
    ]);
    const script =
      'cd /workspace; git fsck --full --no-progress && git log --all --format=%s | sort | xargs; git rev-parse HEAD';
    expect(await inContainer(`${name}:clean`, script, 'agent')).toBe(`Base Release 0.1 Start\n${BASE_COMMIT}\n`);
    const after = await inspect(`${name}:clean`);
    expect([after.RootFS.Layers.slice(0, 2), after.Config, await inspect(original)]).toEqual([
      before.RootFS.Layers.slice(0, 2),
      before.Config,
      before,
    ]);
    await fixJson([original, '--tag', `${name}:again`, '--no-start', '--no-cache']);
    expect((await inspect(`${name}:again`)).RootFS).toEqual(after.RootFS);
  });

  test('leaves the tree that the engine shows as it was, but for the plan', async () => {
    const link = (linkname, mode) => ({ type: 'link', linkname, mode });
    const name = await makeImage({
      layers: [
        { 'tmp/old': 'harmless', 'opt/': {}, 'opt/data': { data: 'kept', uid: 1000, gid: 50, mode: 0o640 } },
        {
          'tmp/': { mode: 0o1777 },
          'tmp/old': 'replaced',
          'tmp/copy': { data: Buffer.concat([BUSYBOX.data.subarray(0, 64), Buffer.from(random(20))]), mode: 0o755 },
          'opt/': {},
          'opt/program': link('tmp/copy', 0o755),
        },
      ],
      config: { Env: [`KEY=${githubToken()}`] },
    });
    const config = join(folderWith({ 'c.json': { protect: ['/opt/program'], user: 'agent' } }), 'c.json');
    const { code, findings } = await fixJson([name, '--tag', '{id}:clean', '-c', config]);
    const listing = async (image) =>
      (await inContainer(image, `busybox stat -c '%n %a %u %g %s %Y' /opt/* $(find /tmp -type f); echo "$KEY" | wc -c`))
        .trim()
        .split('\n');
    const [data, program] = await listing(name);
    expect([code, findings, await listing(name.replace(':1', ':clean'))]).toEqual([
      0,
      [],
      [data, program.replace(' 755 ', ' 711 '), '1'],
    ]);
  });

  test('leaves a found password nowhere, with the threads of the built command', async () => {
    const value = password();
    const name = await makeImage({
      layers: [
        { 'opt/url': `postgres://app:${value}@db.internal/x`, [`opt/${value}`]: '' },
        { [`opt/.wh.${value}`]: '' },
      ],
      steps: [`RUN ./mkconf app ${value}`],
    });
    const cwd = folderWith();
    const { code, stdout } = await fixJson([name, '--no-start', '--tag', 'docker-archive:out.tar'], { cwd });
    expect([code, stdout.includes(value), readFileSync(join(cwd, 'out.tar')).includes(value)]).toEqual([
      0,
      false,
      false,
    ]);
  });

  test('leaves what is made at start, and tags an image that passes as it is', async () => {
    const [leaky, clean] = [await running('echo 1 > /tmp/made', { files: { 'tmp/left': '' } }), await makeImage()];
    const { code, report } = await fixJson([leaky, clean, '--tag', '{id}:clean', '--settle', '1s']);
    expect([code, report.images[0].repair.left]).toMatchObject([
      1,
      [{ path: '/tmp/made', reason: expect.stringMatching(/made it at start/) }],
    ]);
    expect((await inspect(clean.replace(':1', ':clean'))).Id).toBe((await inspect(clean)).Id);
  });

  test('writes no image whose command fails only after the repair, but one whose command failed before', async () => {
    const files = { 'tmp/left': '' };
    const names = [await running('ls /tmp/le?t || exit 7', { files }), await running('exit 7', { files })];
    const { code, report } = await fixJson([...names, '--tag', '{id}:clean', '--settle', '1s']);
    const written = await Promise.all(names.map((name) => inspect(name.replace(':1', ':clean'))));
    expect([code, written.map(Boolean), report.images.map(({ gaps }) => gaps.map(({ probe }) => probe))]).toEqual([
      3,
      [false, true],
      [['start', 'repair'], ['start']],
    ]);
  });

  test('never takes the only name of an original that is given by its id', async () => {
    const name = await withFiles({ 'tmp/left': '' });
    const { Id } = await inspect(name);
    const { code, image } = await fixJson([Id, '--tag', name, '--no-start', '--force']);
    expect([code, image.gaps[0].reason, (await inspect(name)).Id]).toEqual([
      1,
      expect.stringMatching(/original's only name/),
      Id,
    ]);
  });

  test('takes a name from its own result, and from another image or the original only with --force', async () => {
    const [leaky, other, name] = [await withFiles({ 'tmp/left': '' }), await makeImage(), newName()];
    const cache = folderWith();
    const fixTo = async (source, ...flags) => {
      const before = await inspect(name);
      const { code, image } = await fixJson([source, '--tag', name, '--no-start', '--cache-dir', cache, ...flags]);
      return [code, (await inspect(name)).Id === before.Id ? 'kept' : 'taken', ...image.gaps.map((gap) => gap.reason)];
    };
    await docker.getImage(leaky).tag({ repo: name });
    expect(await fixTo(leaky)).toEqual([1, 'kept', expect.stringMatching(/is a name of the original/)]);
    expect(await fixTo(other)).toEqual([3, 'kept', expect.stringMatching(/that fix did not write/)]);
    expect(await fixTo(other, '--force')).toEqual([0, 'taken']);
    // The first replaces an image that fix only named, and the second one that it repaired.
    expect([await fixTo(leaky), await fixTo(other, '--no-cache')]).toEqual(Array(2).fill([0, 'taken']));
  });

  test.runIf(process.getuid?.() === 0)('writes into a folder and a file that are mount points', async () => {
    const source = await imageFile({ layers: [{ 'tmp/left': '' }] });
    const fix = `${process.execPath} ${MAIN} fix --no-cache --no-start ${source} --tag`;
    const script = `mount -t tmpfs tmpfs volume; mount --bind real.tar out.tar
      ${fix} oci:volume:clean >&2; ${fix} docker-archive:out.tar >&2; ls volume; tar -tf real.tar | head -n 1; ls`;
    expect(shell('mkdir volume; : > real.tar; : > out.tar; unshare -m sh -e run', { run: script }).toString()).toBe(
      'blobs\nindex.json\noci-layout\nmanifest.json\nout.tar\nreal.tar\nrun\nvolume\n',
    );
  });

  test('leaves nothing where the load fails, and --resume then writes only what is missing', async () => {
    const names = [await withFiles({ 'tmp/a': '' }), await withFiles({ 'tmp/b': '' })];
    let loads = 0;
    const proxy = await startProxy(ENGINE, (request, response, forward) =>
      request.url.includes('/images/load') && ++loads === 1
        ? response.writeHead(500).end('{"message":"no space left"}')
        : forward(),
    );
    const args = [...names, '--tag', '{id}:clean', '--no-start', '--out', folderWith(), '--resume'];
    const run = async () => {
      const { code } = await fixJson(args, { env: { DOCKER_HOST: `tcp://${proxy.host}` } });
      return [
        code,
        loads,
        (await Promise.all(names.map((name) => inspect(name.replace(':1', ':clean'))))).filter(Boolean).length,
      ];
    };
    expect([await run(), await run()]).toEqual([
      [3, 2, 1],
      [0, 3, 2],
    ]);
    await docker.getImage(names[0].replace(':1', ':clean')).remove();
    expect(await run()).toEqual([0, 4, 2]);
    await proxy.close();
  });

  test('writes an archive that the engine loads', async () => {
    const [cwd, name] = [folderWith(), newName()];
    await fixJson(
      [await withFiles({ 'tmp/left': '' }), '--no-start', '--tag', `docker-archive:out.tar:${name}:clean`],
      { cwd },
    );
    expect([readdirSync(cwd), await inspect(`${name}:clean`)]).toEqual([['out.tar'], undefined]);
    await new Promise((resolve) =>
      docker.loadImage(join(cwd, 'out.tar')).then((log) => log.on('end', resolve).resume()),
    );
    expect(await inContainer(`${name}:clean`, 'ls /tmp; echo done')).toBe('done\n');
  });

  test('with --prove tags a task that still works and not one that breaks, and points at the line in SARIF', async () => {
    const [works, breaks] = [random(8).toLowerCase(), random(8).toLowerCase()];
    const task = (id, solution) =>
      harborTask(id, {
        ...under('environment', {
          Dockerfile: `${FROM}\nCOPY . /app\nRUN echo '17;3;late' > trams.csv; ls /bin/busybox | sed 's,$, /tmp/cp,' | xargs cp\n`,
          'notes.sh': solution,
        }),
        'solution/solve.sh': solution,
        'tests/test.sh': `if [ "$(cat /app/worst-line.txt)" = 17 ]; then echo 1; else echo 0; fi > /logs/verifier/reward.txt`,
      });
    const cwd = benchmarkWith(
      task(works, SOLUTION),
      task(
        breaks,
        `${SOLUTION.replace('> /app/worst-line.txt', '> /app/found')}cd /var/../tmp; ./cp /app/found /app/worst-line.txt\n`,
      ),
    );
    const flags = ['.', '--build', '--remove-built', '--task-network', 'none', '--out', 'out'];
    const { code, report } = await fixJson([...flags, '--prove', '--tag', 'cleanroom-test/{id}:clean'], { cwd });
    const [sound, broken] = [works, breaks].map((id) => report.images.find((image) => image.id === id));
    expect([code, sound.status, sound.proof.steps, broken.repair.image, broken.gaps.at(-1).reason]).toMatchObject([
      3,
      'passed',
      [{ untouched: 'failed', solution: 'passed' }],
      undefined,
      "no image was written: the task's solution does not pass its tests",
    ]);
    expect(
      (await Promise.all([works, breaks].map((id) => inspect(`cleanroom-test/${id}:clean`)))).map(Boolean),
    ).toEqual([true, false]);
    expect(readFileSync(join(cwd, 'out/report.txt'), 'utf8')).toContain(
      `+++ b/${works}/environment/.dockerignore\n@@ -0,0 +1,1 @@\n+notes.sh\n`,
    );

    await auditJson([...flags, '--filter', works, '--no-start'], { cwd });
    const { results } = JSON.parse(readFileSync(join(cwd, 'out/report.sarif'))).runs[0];
    const places = results.map(({ ruleId, locations: [{ physicalLocation: at }] }) => [
      ruleId,
      at.artifactLocation.uri,
      at.region.startLine,
    ]);
    expect(places).toEqual([
      ['answer-content', `${works}/environment/Dockerfile`, 5],
      ['unexpected-file', `${works}/environment/Dockerfile`, 6],
    ]);
  });
});
