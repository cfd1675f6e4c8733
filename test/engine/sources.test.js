import { gzipSync } from 'node:zlib';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { auditJson, noStart } from '../support/command.js';
import { fileWith, folderWith, shell } from '../support/files.js';
import { docker, imageParts, makeImage } from '../support/images.js';
import { attestedImage, descriptorOf, layoutOf, ociImage } from '../support/layouts.js';
import { startProxy } from '../support/proxy.js';
import { startRegistry } from '../support/registry.js';
import { digest, dockerArchive, symlink, tarOf } from '../support/tars.js';
import { githubToken, random } from '../support/tokens.js';

let registry;
beforeAll(async () => {
  registry = await startRegistry();
});
afterAll(() => registry.close());

const NO_ENGINE = { env: { DOCKER_HOST: 'unix:///nonexistent/docker.sock' } };
const zstd = (bytes) => shell('zstd -c in', { in: bytes });
const json = (value) => Buffer.from(JSON.stringify(value));

/** An OCI layout with a nested index of these variants, and an attestation whose blob is absent. */
function layout(variants, pack) {
  const images = variants.map((parts) => ({
    ...ociImage(parts, pack),
    architecture: JSON.parse(parts.config).architecture,
  }));
  const manifests = images.map(({ manifest, architecture }) => ({
    ...descriptorOf(manifest, 'manifest.v1+json'),
    platform: { os: 'linux', architecture },
  }));
  const attestation = {
    ...descriptorOf(json({}), 'manifest.v1+json'),
    platform: { os: 'unknown', architecture: 'unknown' },
  };
  const index = json({ schemaVersion: 2, manifests: [attestation, ...manifests] });
  const blobs = [index, ...images.flatMap(({ manifest, blobs }) => [manifest, ...blobs])];
  return {
    ...Object.fromEntries(blobs.map((blob) => [`blobs/sha256/${digest(blob).slice(7)}`, blob])),
    'index.json': json({ manifests: [descriptorOf(index, 'index.v1+json')] }),
  };
}

function oldLayout({ tars, config }) {
  const first = (layer) => tars.findIndex((each) => each.equals(layer));
  const layers = tars.map((layer, at) => [
    `${at}/layer.tar`,
    first(layer) < at ? symlink(`../${first(layer)}/layer.tar`) : layer,
  ]);
  return tarOf([
    ...layers,
    ['c.json', config],
    ['manifest.json', json([{ Config: 'c.json', Layers: layers.map(([name]) => name) }])],
  ]);
}

async function pushed(parts) {
  const repository = random(8).toLowerCase();
  await registry.push(repository, '1', parts);
  return `${repository}:1`;
}

const SOURCES = {
  'docker-archive, old layout': async (parts) => `docker-archive:${fileWith('a.tar', await oldLayout(parts))}`,
  'docker-archive, gzipped': async (parts) =>
    `docker-archive:${fileWith('a:b.tgz', gzipSync(await dockerArchive([parts])))}`,
  'oci folder, zstd layers': async (parts) => `oci:${folderWith(layout([parts], zstd))}`,
  'oci tar, gzip layers': async (parts) => `oci:${fileWith('a.tar', await tarOf(layout([parts])))}`,
  registry: async (parts) => `docker://${registry.host}/${await pushed(parts)}`,
  engine: undefined,
};

describe.concurrent.each(Object.keys(SOURCES))('%s', (source) => {
  test('gives the same findings, with and without a start', async () => {
    const repeated = { 'opt/same': 'same' };
    const description = {
      layers: [repeated, { 'opt/key': githubToken() }, { 'opt/.wh.key': '', 'opt/.wh.same': '' }, repeated],
      steps: ['COPY same', 'RUN login', 'RUN rm', 'COPY same'],
      config: { Cmd: ['touch', '/tmp/started'] },
    };
    const parts = await imageParts(description);
    const target = await (SOURCES[source]?.(parts) ?? makeImage(description));
    const options = { config: { require: ['/opt/same'] } };
    const still = await noStart([target, '--no-cache'], { ...options, ...(SOURCES[source] && NO_ENGINE) });
    expect([still.findings, still.gaps]).toEqual([['error secret /opt/key'], []]);
    expect(still.image.findings[0]).toMatchObject({
      exposure: 'lower-layer',
      layer: { index: 2, createdBy: 'RUN login' },
    });
    const full = await auditJson(target, options);
    expect([full.findings, full.gaps]).toEqual([['error secret /opt/key', 'error unexpected-file /tmp/started'], []]);
    const label = `cleanroom-test=${JSON.parse(parts.config).config.Labels['cleanroom-test']}`;
    expect(await docker.listImages({ all: true, filters: { label: [label] } })).toEqual([]);
  });
});

describe.concurrent('files', () => {
  test('every image of a file is audited, unless one is named', async () => {
    const images = [
      { ...(await imageParts()), tag: 'a/clean:1' },
      { ...(await imageParts({ layers: [{ 'tmp/x': '' }] })), tag: 'a/leaky:1' },
    ];
    const target = `docker-archive:${fileWith('two.tar', await dockerArchive(images))}`;
    const statuses = async (name) => (await noStart(name)).report.images.map(({ id, status }) => `${id} ${status}`);
    expect(await statuses(target)).toEqual(['a/clean passed', 'a/leaky failed']);
    expect(await statuses(`${target}:a/leaky:1`)).toEqual(['a/leaky failed']);
  });

  test('--platform picks the variant', async () => {
    const target = `oci:${folderWith(layout([await imageParts(), await imageParts({ architecture: 's390x', layers: [{ 'tmp/x': '' }] })]))}`;
    const codes = [[], ['--platform', 'linux/s390x'], ['--platform', 'linux/riscv64']].map(
      async (flags) => (await noStart([target, ...flags])).code,
    );
    expect(await Promise.all(codes)).toEqual([0, 1, 3]);
  });

  test.each([
    ['changed', (layer) => Buffer.from(layer).fill('y', 512, 513)],
    ['cut', (layer) => gzipSync(layer).subarray(0, 40)],
    ['empty', () => Buffer.alloc(0)],
  ])('a layer that is %s is a gap, even when a sound copy is cached', async (_, spoil) => {
    const parts = await imageParts({ layers: [{ [random(9)]: 'x' }] });
    const damaged = `docker-archive:${fileWith('a.tar', await dockerArchive([parts], (layer, at) => (at ? spoil(layer) : layer)))}`;
    expect(await noStart(damaged)).toMatchObject({ code: 3, gaps: ['layers'] });
    const { report } = await noStart([damaged, `docker-archive:${fileWith('a.tar', await dockerArchive([parts]))}`]);
    expect(report.images.map(({ status }) => status)).toEqual(['incomplete', 'passed']);
    expect((await noStart(damaged)).code).toBe(3);
  });

  test('a file that is no image names the cause', async () => {
    const { image } = await noStart(`oci:${fileWith('a.tar', await tarOf({ a: 'b' }))}`);
    expect(image.gaps[0].reason).toContain('no manifest.json or index.json');
  });
});

describe.concurrent('a build argument that only the provenance has', () => {
  const LEAK = { findings: ['error secret provenance'], gaps: [] };

  test('is found in a layout, in a saved image and in a registry, and an ordinary one is not', async () => {
    const [parts, token] = [await imageParts(), githubToken()];
    const files = layoutOf(parts, { 'build-arg:T': token });
    const pathOf = (blob) => `blobs/sha256/${digest(blob).slice(7)}`;
    const manifest = json([{ Config: pathOf(parts.config), Layers: ociImage(parts).blobs.slice(1).map(pathOf) }]);
    await registry.push('attested', 'leaky', parts, { 'build-arg:T': token });
    await registry.push('attested', 'clean', parts, { 'build-arg:T': '3.12' });
    for (const target of [
      `oci:${folderWith(files)}`,
      `docker-archive:${fileWith('a.tar', await tarOf({ ...files, 'manifest.json': manifest }))}`,
      `docker://${registry.host}/attested:leaky`,
    ]) {
      expect(await noStart(target)).toMatchObject({ ...LEAK, stdout: expect.not.stringContaining(token) });
    }
    expect((await noStart(`docker://${registry.host}/attested:clean`)).code).toBe(0);
  });

  test('is found for an image that the engine pulled without it, and a silent registry is said', async () => {
    const [parts, buildArguments] = [await imageParts(), { 'build-arg:T': githubToken() }];
    await registry.push('pulled', '1', parts, buildArguments);
    const provenance = digest(attestedImage(parts, buildArguments).blobs.at(-1));
    let isDamaged = false;
    const proxy = await startProxy({ port: registry.port }, (request, response, forward) =>
      isDamaged && request.url.endsWith(provenance) ? response.end('{}') : forward(),
    );
    const args = [`${proxy.host}/pulled:1`, '--pull', 'missing', '--no-cache'];
    expect(await noStart(args)).toMatchObject(LEAK);
    isDamaged = true;
    expect(await noStart(args)).toMatchObject({ code: 3, gaps: ['attestations'] });
    await proxy.close();
    expect(await noStart(args)).toMatchObject({ code: 0, image: { unopened: [{ why: 'only-in-registry' }] } });
  });
});
