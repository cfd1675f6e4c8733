import { Readable } from 'node:stream';
import { buffer, text } from 'node:stream/consumers';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { auditJson, noStart, quick, verdicts } from '../support/command.js';
import { fileWith, shell } from '../support/files.js';
import { BASE, docker, imageParts, inContainer, makeImage, running } from '../support/images.js';
import { descriptorOf, ociImage } from '../support/layouts.js';
import { ENGINE, refusingInfo, startProxy, throughSocket } from '../support/proxy.js';
import { startRegistry } from '../support/registry.js';
import { digest, tarOf } from '../support/tars.js';
import { benchmarkWith, FROM, SOLUTION, terminalTask } from '../support/tasks.js';
import { githubToken, random } from '../support/tokens.js';

const HOST = { x64: 'amd64' }[process.arch] ?? process.arch;
const OTHER = HOST === 'amd64' ? 'arm64' : 'amd64';

let registry;
beforeAll(async () => {
  const { ServerVersion, DriverStatus } = await docker.info();
  expect([Number.parseInt(ServerVersion, 10) >= 28, DriverStatus.join()]).toEqual([
    true,
    expect.stringContaining('containerd'),
  ]);
  registry = await startRegistry();
});
afterAll(() => registry.close());

describe.concurrent('an image whose base the engine had unpacked from another blob', () => {
  let name;
  beforeAll(async () => {
    const base = { ...BASE, salt: random(20) };
    await inContainer(await makeImage({ base }), 'true');
    const layers = [{ 'opt/key': githubToken(), 'opt/deleted': githubToken() }, { 'opt/.wh.deleted': '' }];
    await registry.push(
      'partial',
      '1',
      await imageParts({ base, layers, config: { Cmd: ['sh', '-c', 'touch /tmp/made; sleep 600'] } }),
    );
    name = `${registry.host}/partial:1`;
    await text(await docker.pull(name));
  });

  test('is read from its registry', async () => {
    const { findings, gaps } = await auditJson([name, '--pull', 'missing', '--no-cache']);
    expect([findings, gaps]).toEqual([
      ['error secret /opt/deleted', 'error secret /opt/key', 'error unexpected-file /tmp/made'],
      [],
    ]);
    expect((await quick([name, '--pull', 'missing'])).findings).toEqual(['error unexpected-file /tmp/made']);
  });

  test('is read from a container where the registry may not be asked, with a gap that says what to do', async () => {
    const { findings, image } = await auditJson([name, '--no-cache']);
    expect([findings, image.gaps.map(({ reason }) => reason)]).toEqual([
      ['error secret /opt/key', 'error unexpected-file /tmp/made'],
      [expect.stringContaining('--source registry')],
    ]);
  });
});

test('an export without its config and layers, as Docker 26 gives, falls back on the registry', async () => {
  await registry.push('hollow', '1', await imageParts({ base: { 'opt/key': githubToken() } }));
  const hollow = await tarOf({
    'manifest.json': JSON.stringify([{ Config: 'blobs/sha256/0', Layers: ['blobs/sha256/1'] }]),
  });
  const proxy = await startProxy(ENGINE, (request, response, forward) =>
    request.url.includes('/images/get') ? response.end(hollow) : forward(),
  );
  const audit = (...flags) =>
    noStart([`${registry.host}/hollow:1`, '--no-cache', ...flags], { env: { DOCKER_HOST: `tcp://${proxy.host}` } });
  expect(await audit('--pull', 'missing')).toMatchObject({ findings: ['error secret /opt/key'], gaps: [] });
  expect((await audit()).image.gaps).toMatchObject([{ reason: expect.stringContaining('--source registry') }]);
  await proxy.close();
});

describe.concurrent("another platform than the host's", () => {
  const name = `cleanroom-test/${random(8).toLowerCase()}:1`;
  const platform = ['--platform', `linux/${OTHER}`];
  const own = (architecture) => ({ findings: [`error unexpected-file /tmp/${architecture}`], gaps: [] });

  /** Each variant has a file of its own. Both hold this machine's programs, so both run. */
  async function variants() {
    const images = [];
    for (const architecture of [HOST, OTHER]) {
      const parts = await imageParts({ architecture, base: { ...BASE, [`tmp/${architecture}`]: random(8) } });
      images.push({ architecture, parts, ...ociImage(parts) });
    }
    const manifests = images.map(({ manifest, architecture }) => ({
      ...descriptorOf(manifest, 'manifest.v1+json'),
      platform: { os: 'linux', architecture },
    }));
    const mediaType = 'application/vnd.oci.image.index.v1+json';
    return { images, mediaType, index: Buffer.from(JSON.stringify({ schemaVersion: 2, mediaType, manifests })) };
  }

  beforeAll(async () => {
    const { images, index } = await variants();
    const blobs = [index, ...images.flatMap(({ manifest, blobs }) => [manifest, ...blobs])];
    const top = {
      ...descriptorOf(index, 'index.v1+json'),
      annotations: { 'io.containerd.image.name': `docker.io/${name}` },
    };
    const layout = await tarOf({
      'oci-layout': '{"imageLayoutVersion":"1.0.0"}',
      'index.json': JSON.stringify({ schemaVersion: 2, manifests: [top] }),
      ...Object.fromEntries(blobs.map((blob) => [`blobs/sha256/${digest(blob).slice(7)}`, blob])),
    });
    await text(await docker.loadImage(Readable.from([layout])));
  });

  test('in the engine, beside the default one', async () => {
    expect(await auditJson([name, '--no-cache', ...platform])).toMatchObject(own(OTHER));
    expect(await auditJson([name, '--no-cache'])).toMatchObject(own(HOST));
    expect((await noStart([name, '--platform', 'linux/s390x'])).gaps).toEqual(['image']);
  });

  test('from an archive of several', async () => {
    const archive = `docker-archive:${fileWith('all.tar', await buffer(await docker.getImage(name).get()))}`;
    expect(await auditJson([archive, '--no-cache', ...platform])).toMatchObject(own(OTHER));
    expect(await noStart(archive)).toMatchObject(own(HOST));
  });

  test('pulled alone from an index, with and without --platform', async () => {
    const { images, index, mediaType } = await variants();
    for (const { architecture, parts } of images) await registry.push('several', architecture, parts);
    await fetch(`http://${registry.host}/v2/several/manifests/1`, {
      method: 'PUT',
      body: index,
      headers: { 'content-type': mediaType },
    });
    const pulled = `${registry.host}/several:1`;
    expect(await auditJson([pulled, '--pull', 'missing', '--no-cache', ...platform])).toMatchObject(own(OTHER));
    expect(await noStart([pulled, '--no-cache'])).toMatchObject(own(OTHER));
  });
});

test("--build takes a Dockerfile's here-documents", async () => {
  const cwd = benchmarkWith(
    terminalTask('t', { Dockerfile: `${FROM}COPY <<'END' /opt/notes\n${SOLUTION}from it import all\nEND\n` }),
  );
  expect(verdicts(await auditJson(['.', '--build', '--task-network', 'none'], { cwd }))).toEqual({
    t: ['error answer-content /opt/notes'],
  });
});

test("a build argument of an earlier stage is found in BuildKit's provenance, in the engine and in a saved image", async () => {
  const Dockerfile = `FROM scratch AS first\nARG T\nCOPY a /a\nFROM scratch\nLABEL cleanroom-test=1\nCOPY --from=first /a /a\n`;
  const build = (value) => {
    const name = `cleanroom-test/${random(8).toLowerCase()}:1`;
    shell(`docker-buildx build -q --network none --provenance mode=max --build-arg T=${value} -t ${name} .`, {
      Dockerfile,
      a: 'a',
    });
    return name;
  };
  const [leaky, clean] = [build(githubToken()), build('3.12')];
  const archive = `docker-archive:${fileWith('a.tar', await buffer(await docker.getImage(leaky).get()))}`;
  const result = await noStart([clean, leaky, archive]);
  expect(result.report.images.map(({ findings }) => findings.map(({ name }) => name))).toEqual([
    [],
    ['provenance'],
    ['provenance'],
  ]);
  expect(result.report.images.flatMap(({ gaps, unopened }) => [...gaps, ...unopened])).toEqual([]);

  const audit = (env) => noStart([leaky, '--no-cache'], { env });
  const runs = [await throughSocket(audit), await throughSocket(audit, refusingInfo)];
  expect(runs.map(({ image, exports }) => [image.findings.map(({ name }) => name), exports])).toEqual([
    [['provenance'], 0],
    [['provenance'], 1],
  ]);
});

describe.concurrent('the changes of a container of a large image', () => {
  let name;
  beforeAll(async () => {
    name = await running('', { files: { large: Buffer.alloc(40e6), 'closed/': { mode: 0o700 }, 'closed/f': 'x' } });
  });

  test.each([
    ['true', false, ['/closed/f unreadable']],
    ['chmod 755 /closed', true, ['/closed/f readable']],
    ['touch /empty', true, ['/closed/f unreadable', '/empty readable']],
  ])('after `%s` are listed: %s', async (setup, isListed, expected) => {
    const proxy = await startProxy(ENGINE);
    const { image } = await auditJson([name, '--user', 'agent'], {
      config: { forbid: ['/closed', '/empty'], setup },
      env: { DOCKER_HOST: `tcp://${proxy.host}` },
    }).finally(proxy.close);
    expect([
      proxy.calls.some((call) => call.endsWith('/changes')),
      image.findings.map(({ path, exposure }) => `${path} ${exposure}`).sort(),
    ]).toEqual([isListed, expected]);
  });
});
