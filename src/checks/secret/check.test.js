import { createHash } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { describe, expect, test, vi } from 'vitest';
import { fileWith, folderWith } from '../../../test/support/files.js';
import { makeImage, noStart, withFiles, withGivenBase, withRepo } from '../../../test/support/in-memory.js';
import { descriptorOf, ociImage } from '../../../test/support/layouts.js';
import { under } from '../../../test/support/projects.js';
import { archiveParts, digest, tarOf } from '../../../test/support/tars.js';
import { githubToken, password, privateKey } from '../../../test/support/tokens.js';
import { audit } from '../../index.js';

const CLONED = 'git remote add origin git@git.corp.example:tools; git update-ref refs/remotes/origin/main HEAD';
const secrets = (...paths) => paths.map((path) => `error secret ${path}`).sort();

test("a file is quiet while it matches its package's manifest, except for --secret-env", async () => {
  const [key, own] = [privateKey(), password()];
  const hash = (algorithm, text, encoding) => createHash(algorithm).update(text).digest(encoding);
  const name = await withFiles({
    'usr/a.pem': `${key}${own}`,
    'usr/edited.pem': `${key}\n\n`,
    'var/lib/dpkg/info/a.md5sums': `${hash('md5', `${key}${own}`, 'hex')}  usr/a.pem\n${hash('md5', 'before', 'hex')}  usr/edited.pem\n`,
    'site/b/key.pem': key,
    'site/b-1.dist-info/RECORD': `b/key.pem,sha256=${hash('sha256', key, 'base64url')},1\n`,
  });
  expect((await noStart(name)).findings).toEqual(secrets('/usr/edited.pem'));
  expect((await noStart([name, '--secret-env', 'OWN'], { env: { OWN: own } })).findings).toEqual(
    secrets('/usr/a.pem', '/usr/edited.pem'),
  );
});

test('a manifest excuses a file at its own path only, and none of a package that was built from a folder', async () => {
  const code = `TOKEN = '${githubToken()}'`;
  const record = `app/conf.py,sha256=${createHash('sha256').update(code).digest('base64url')},1\n`;
  const installed = (folder) => ({ [`${folder}/app/conf.py`]: code, [`${folder}/app-1.dist-info/RECORD`]: record });
  const local = { 'local/app-1.dist-info/direct_url.json': '{"dir_info": {}, "url": "file:///src"}' };
  const { findings, image } = await noStart(
    await withFiles({ ...installed('site'), ...installed('local'), ...local, 'src/app/conf.py': code }),
  );
  expect(findings).toEqual(secrets('/local/app/conf.py', '/src/app/conf.py'));
  expect(image.allowed).toMatchObject([
    { path: '/site/app/conf.py', allowedBy: { reason: 'it is unchanged from /site/app-1.dist-info/RECORD' } },
  ]);
});

test("a password in a file kept for them, and a package's test keys, are warnings", async () => {
  const files = {
    'app/.env': `DB_PASSWORD=${password()}`,
    'app/.env.example': `DB_PASSWORD=${password()}`,
    'app/node_modules/p/test/a.pem': privateKey(),
    'app/node_modules/p/test/b.pem': privateKey(),
    'app/node_modules/p/key.pem': privateKey(),
  };
  expect((await noStart(await withFiles(files))).findings).toEqual([
    'error secret /app/node_modules/p/key.pem',
    'warning secret /app/.env',
    'warning secret /app/node_modules/p',
  ]);
});

test.each([
  ['loose', ''],
  ['packed', 'git gc -q'],
])('a secret that a commit removed is found: %s', async (_, pack) => {
  const OWN = password();
  const history = `echo ${githubToken()} | gzip > a.gz; echo ${OWN} > b; commit 2020-03-02 Add; git rm -q a.gz b; commit 2020-03-03 Remove; ${pack}`;
  const messages = async (args) => {
    const { image } = await noStart([args, '--secret-env', 'OWN'].flat(), { env: { OWN } });
    return image.findings.map(({ message }) => message.replace(/.* holds /, '')).sort();
  };
  expect(await messages(await withRepo(`${history}\n${CLONED}`))).toEqual(['a GitHub token.', 'the value of OWN.']);
  // The past of the task's base is no secret of the image, unless the user knows better.
  expect(await messages(await withGivenBase(history))).toEqual(['the value of OWN.']);
});

describe('a clone is not public because it has a remote', () => {
  const adding = (path, text) =>
    `mkdir -p $(dirname ${path}); cp ${fileWith('f', text)} ${path}; commit 2020-03-02 Add`;
  const removing = (path, text) => `${adding(path, text)}; git rm -q ${path}; commit 2020-03-03 Remove`;
  const url = () => `postgres://app:${password()}@db.internal/x`;

  test.each([
    [
      'a token in its files',
      adding('deploy.yml', githubToken()),
      'error deploy.yml',
      'error deploy.yml',
      'warning deploy.yml',
    ],
    [
      'a token in its tests',
      adding('tests/a.py', githubToken()),
      'error tests/a.py',
      'error tests/a.py',
      'warning tests/a.py',
    ],
    ['a token in its past', removing('tests/a.py', githubToken()), 'error .git', 'error .git', undefined],
    [
      'a token in a message',
      `commit 2020-03-02 ${githubToken()}; rm -r .git/logs .git/COMMIT_*`,
      'error .git',
      'error .git',
      undefined,
    ],
    ['a key in its files', adding('deploy.key', privateKey()), 'error deploy.key', 'warning deploy.key', undefined],
    ['a key in its tests', adding('tests/a.key', privateKey()), undefined, undefined, undefined],
    ['a key in its past', removing('deploy.key', privateKey()), 'warning .git', 'warning .git', undefined],
    ['a key in its past tests', removing('tests/a.key', privateKey()), undefined, undefined, undefined],
    ['a password in its files', adding('db.conf', url()), 'error db.conf', 'warning db.conf', undefined],
  ])('%s: as another clone, in the work folder, and with its base given', async (_, script, ...expected) => {
    const [image, ...base] = await withGivenBase(`${script}; ${CLONED}; git repack -adq`);
    const results = [
      await noStart(image, { config: { workdir: '/app' } }),
      await noStart(image),
      await noStart([image, ...base]),
    ];
    expect(results.map(({ findings }) => findings)).toEqual(
      expected.map((each) => (each ? [each.replace(' ', ' secret /work/')] : [])),
    );
  });

  test('a key of past tests counts where it had another name too, or has none', async () => {
    const key = privateKey();
    const twice = `${removing('deploy.key', key)}; ${removing('tests/a.key', key)}`;
    for (const script of [twice, `git hash-object -w ${fileWith('f', key)}`])
      expect((await noStart(await withRepo(script))).findings).toEqual(['warning secret /work/.git']);
  });

  test('a test key that is excused leaves a trace', async () => {
    const { image } = await noStart(await withRepo(adding('tests/a.key', privateKey())));
    expect(image.allowed).toMatchObject([{ path: '/work/tests/a.key', allowedBy: { source: 'built-in' } }]);
  });

  test('a test key counts under another name', async () => {
    const script = `${adding('tests/a.key', privateKey())}; mkdir $R/root; cp tests/a.key $R/root/id_rsa`;
    expect((await noStart(await withRepo(script))).findings).toEqual(secrets('/root/id_rsa'));
  });

  test("where the work folder's repository is no clone, a token is a warning in its base's tests alone", async () => {
    const script = `${adding('tests/a.py', githubToken())}; ${adding('deploy.yml', githubToken())}
      echo ${githubToken()} > tests/b.py; git add -A; git commit -qm build`;
    const others = secrets('/work/deploy.yml', '/work/tests/b.py');
    expect((await noStart(await withRepo(`rm -rf .git; git init -q; ${script}`))).findings).toEqual([
      ...others,
      'warning secret /work/tests/a.py',
    ]);
    // The sample is a clone whose remote was removed.
    expect((await noStart(await withRepo(script))).findings).toEqual(
      [...others, 'error secret /work/tests/a.py'].sort(),
    );
  });
});

test.each([
  ['git', { 'site/app-1.dist-info/direct_url.json': '{"url": "ssh://git.corp/app", "vcs_info": {}}' }],
  ['a file', { 'site/app-1.dist-info/direct_url.json': '{"url": "file:///app-1.whl", "archive_info": {}}' }],
])('the manifest of a wheel from %s excuses nothing', async (_, origin) => {
  const code = githubToken();
  const record = `app/conf.py,sha256=${createHash('sha256').update(code).digest('base64url')},1\n`;
  const image = await withFiles({ 'site/app/conf.py': code, 'site/app-1.dist-info/RECORD': record, ...origin });
  expect((await noStart(image)).findings).toEqual(secrets('/site/app/conf.py'));
});

test('a crate from git and a conda package from a folder have no excuse, and published ones do', async () => {
  const code = githubToken();
  const sha256 = createHash('sha256').update(code).digest('hex');
  const packages = (name, crate, url) => ({
    [`${name}/crate/a.rs`]: code,
    [`${name}/crate/.cargo-checksum.json`]: JSON.stringify({ files: { 'a.rs': sha256 }, package: crate }),
    [`${name}/env/a.py`]: code,
    [`${name}/env/conda-meta/a.json`]: JSON.stringify({ url, paths: [{ _path: 'a.py', sha256 }] }),
  });
  const files = {
    ...packages('own', null, 'file:///a.conda'),
    ...packages('public', sha256, 'https://a.test/a.conda'),
  };
  expect((await noStart(await withFiles(files))).findings).toEqual(secrets('/own/crate/a.rs', '/own/env/a.py'));
});

test('a token that the build committed and removed is found in its blob', async () => {
  const script = `echo ${githubToken()} > .env; git add -A; git commit -qm build; git rm -q .env; git commit -qm oops`;
  expect((await noStart(await withRepo(script))).findings).toEqual(['error secret /work/.git']);
});

describe('provenance', () => {
  const provenance = (args) =>
    Buffer.from(
      JSON.stringify({ predicate: { invocation: { parameters: { args } } } }, null, 2).replaceAll('&', '\\u0026'),
    );

  test('the build arguments of any stage are secrets of the image', async () => {
    const [token, named, OWN] = [githubToken(), password(), `${password()}&`];
    const args = { 'build-arg:A': token, 'build-arg:DB_PASSWORD': named, 'build-arg:B': OWN, 'build-arg:C': '3.12' };
    const image = await makeImage({ attestations: [provenance(args)], layers: [{}], steps: [`RUN setup ${named}`] });
    const { findings, stdout } = await noStart([image, '--secret-env', 'OWN'], { env: { OWN } });
    expect(findings).toEqual(['error secret provenance', 'error secret provenance', 'warning secret DB_PASSWORD']);
    expect([token, named, OWN].filter((secret) => stdout.includes(secret))).toEqual([]);
  });

  test('ordinary arguments are quiet, and a token that a step shows too is reported once', async () => {
    const token = githubToken();
    const attestations = [provenance({ 'build-arg:MAX_TOKENS': '4096', 'build-arg:T': token })];
    expect((await noStart(await makeImage({ attestations, history: [`ARG T=${token}`] }))).findings).toEqual([
      'error secret history',
    ]);
  });
});

test("in a pack of the base's past, a blob that was only staged is read", async () => {
  const script = `echo ${githubToken()} > staged; git add staged; rm staged; git repack -qadn; git prune-packed`;
  expect((await noStart(await withGivenBase(script))).findings).toEqual(['error secret /work/.git']);
});

test('a fault of this machine while git blobs are scanned is a gap, and is not cached', async () => {
  const script = `(head -c 17M /dev/zero; echo ${githubToken()}) | gzip -1 > a.gz; git add -A; git commit -qm build; git rm -q a.gz; git commit -qm oops`;
  const args = [await withRepo(script), '--cache-dir', folderWith()];
  expect(await noStart(args, { env: { TMPDIR: '/nonexistent' } })).toMatchObject({ code: 3, gaps: ['git'] });
  vi.unstubAllEnvs();
  expect((await noStart(args)).findings).toEqual(['error secret /work/.git']);
});

test('an artifact whose subject is the image, and the annotations of its index, are searched', async () => {
  const image = ociImage(await archiveParts());
  const artifact = ociImage({ tars: [Buffer.from(githubToken())], config: Buffer.from('{}') }, (bytes) => bytes);
  const own = descriptorOf(image.manifest, 'manifest.v1+json');
  const referrer = Buffer.from(JSON.stringify({ ...JSON.parse(artifact.manifest), subject: own }));
  const blobs = [image.manifest, referrer, ...image.blobs, ...artifact.blobs];
  const folder = folderWith({
    ...Object.fromEntries(blobs.map((blob) => [`blobs/sha256/${digest(blob).slice(7)}`, blob])),
    'index.json': {
      manifests: [{ ...own, annotations: { note: githubToken() } }, descriptorOf(referrer, 'manifest.v1+json')],
    },
  });
  const { images } = await audit({ targets: [`oci:${folder}`], config: {}, noStart: true, noCache: true });
  expect(images.map(({ findings }) => findings.map(({ name }) => name))).toEqual([['attestation', 'index.0.note']]);
});

describe('npm', () => {
  const files = {
    'package.json': '{"name":"x"}',
    'README.md': githubToken(),
    'node_modules/y/test/key.pem': privateKey(),
  };
  const CACHED = 'root/.npm/_cacache/content-v2/sha512/aa/bb/cc';
  const installed = under('app/node_modules/x', files);
  const audit = async (more) => {
    const tarball = gzipSync(await tarOf(under('package', files)));
    const integrity = `sha512-${createHash('sha512').update(tarball).digest('base64')}`;
    return noStart(await withFiles({ [CACHED]: tarball, ...installed, ...more(integrity) }));
  };
  const lock = (resolved) => (integrity) => ({
    'app/package-lock.json': JSON.stringify({ packages: { 'node_modules/x': { resolved, integrity } } }),
  });

  test.each([
    ["npm's lock file", lock('https://registry.npmjs.org/x/-/x-1.0.0.tgz')],
    ["Yarn's", (integrity) => ({ 'app/yarn.lock': `w@file:../w:\n  version "1"\n\nx@1:\n  integrity ${integrity}\n` })],
    [
      "the cache's index",
      (integrity) => ({
        'root/.npm/_cacache/index-v5/a': JSON.stringify({
          key: 'make-fetch-happen:request-cache:https://registry.npmjs.org/x/-/x-1.tgz',
          integrity,
        }),
      }),
    ],
  ])('files are quiet where %s shows them to be as published', async (_, listing) => {
    const { findings, image } = await audit(listing);
    expect([findings, image.allowed.length]).toEqual([[], 4]);
  });

  test('a token is a warning where the registry may be private', async () => {
    expect((await audit(lock('https://npm.corp.example/x/-/x-1.0.0.tgz'))).findings).toEqual([
      'warning secret /app/node_modules/x/README.md',
      `warning secret /${CACHED}!package/README.md`,
    ]);
  });

  test('a file that was changed or moved, and a tarball that was packed here, count', async () => {
    const changed = {
      'app/node_modules/x/README.md': `${files['README.md']}\n`,
      'app/node_modules/x/notes': files['README.md'],
    };
    expect((await audit((integrity) => ({ ...lock()(integrity), ...changed }))).findings).toEqual(
      secrets(...Object.keys(changed).map((path) => `/${path}`)),
    );
    for (const source of ['file:x-1.0.0.tgz', './vendor/x.tgz', 'http://127.0.0.1:8000/x-1.0.0.tgz'])
      expect((await audit(lock(source))).findings).toEqual([
        ...secrets('/app/node_modules/x/README.md', `/${CACHED}!package/README.md`),
        'warning secret /app/node_modules/x/node_modules/y',
        `warning secret /${CACHED}!package/node_modules/y`,
      ]);
  });

  test('a test key weighs the same in a cache as installed', async () => {
    const key = privateKey();
    const image = await withFiles({
      [CACHED]: gzipSync(await tarOf({ 'package/test/server.key': key, 'package/deploy.key': privateKey() })),
      'app/node_modules/.pnpm/x@1/node_modules/x/test/server.key': key,
      [`root/pnpm/store/v3/files/ab/${'c'.repeat(126)}`]: key,
    });
    expect((await noStart(image)).findings).toEqual([
      `error secret /${CACHED}!package/deploy.key`,
      'warning secret /app/node_modules/.pnpm/x@1/node_modules/x',
      `warning secret /${CACHED}!package`,
    ]);
  });
});

test.each([
  'YourPersonalAccessToken0123456789000',
  'thisisnotarealtokenjustforthedocs123',
  'abcdefghijklmnopqrstuvwxyz0123456789',
  'REPLACEWITHYOURREALTOKENHERE12345678',
  'NobodyShouldEverCommitAnyOfThese1234',
])('a placeholder in words is no token: %s', async (words) => {
  const audit = async (body) =>
    (await noStart(await withFiles({ 'app/README.md': `auth('${githubToken().slice(0, 4)}${body}')` }))).findings;
  expect(await audit(words)).toEqual([]);
  expect(await audit(`${words.slice(0, 8)}${githubToken().slice(12)}`)).toEqual(secrets('/app/README.md'));
});
