import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { makeImage, noStart, withFiles } from '../../../test/support/in-memory.js';
import { modules, projectLayer, under, withProject, zipOf } from '../../../test/support/projects.js';
import { listed } from '../../../test/support/reports.js';
import { symlink, tarOf } from '../../../test/support/tars.js';

const tgzOf = async (files) => gzipSync(await tarOf(files));
const judge = async (...layers) => noStart(await withProject(...layers));
const found = async (...layers) => (await judge(...layers)).findings;
const errors = (...paths) => listed('error', 'package-copy', ...paths);
const warnings = (...paths) => listed('warning', 'package-copy', ...paths);

/** The three states of every project here: a release, the base, and the release with the fix. */
const CORE = { '1.0.0': 'total = sum(rows)\n', '1.1.0': 'total = sum(crates)\n', '1.2.0': 'total = sum(kept)\n' };
const history = (treeOf) => [treeOf('1.0.0'), treeOf('1.1.0')];

describe('Python', () => {
  const SITE = 'usr/lib/python3/site-packages';
  const code = (version) => ({
    ...modules('py'),
    '__init__.py': '',
    'core.py': `from util import rows\n${CORE[version]}`,
  });
  const tree = (version) => ({
    'pyproject.toml': `[project]\nname = "Stock-Count"\nversion = "${version}"\n`,
    ...under('src/stock', code(version)),
  });
  const wheel = (version, stated = version, name = 'stock_count') => ({
    ...under('stock', code(version)),
    [`${name}-${stated}.dist-info/METADATA`]: `Name: ${name}\nVersion: ${stated}\n`,
  });
  const whole = projectLayer(history(tree));
  const shallow = projectLayer(history(tree), { depth: 1 });

  const placesOf = async (version) => ({
    [`/${SITE}/stock`]: under(SITE, wheel(version)),
    '/work/.tox/py3/site-packages/stock': under('work/.tox/py3/site-packages', wheel(version)),
    '/root/.cache/pip/http-v2/ab.body': { 'root/.cache/pip/http-v2/ab.body': zipOf(wheel(version)) },
    '/root/.cache/uv/archive-v0/x1/stock': under('root/.cache/uv/archive-v0/x1', wheel(version)),
    '/conda/pkgs/s.conda': {
      'conda/pkgs/s.conda': zipOf({ 'pkg.tar.gz': await tgzOf(under('site-packages', wheel(version))) }),
    },
    '/srv/sdist.tgz': { 'srv/sdist.tgz': await tgzOf(under('s', tree(version))) },
    '/srv/old_build': under('srv/old_build', tree(version)),
    '/work/backup': under('work/backup', tree(version)),
  });

  test.each([
    ['whole', whole],
    ['shallow', shallow],
  ])('with a %s history, a later release fails anywhere and an earlier one is quiet', async (_, layer) => {
    const later = await placesOf('1.2.0');
    expect(await found(layer, ...Object.values(later))).toEqual(errors(...Object.keys(later)));
    for (const version of ['1.0.0', '1.1.0'])
      expect(await found(layer, ...Object.values(await placesOf(version)))).toEqual([]);
  });

  test('the finding has both versions, the counts that diff would give, and that command', async () => {
    const more = { 'stock/_version.py': 'commit = 1\n', 'stock/__pycache__/core.cpython-311.pyc': 'a' };
    const [finding] = (await judge(whole, under(SITE, { ...wheel('1.2.0'), ...more }))).image.findings;
    const total = Object.keys(code('1.2.0')).length + 1;
    expect([finding.message, finding.evidence]).toEqual([
      `It is a later release of Stock-Count: it has version 1.2.0, and the base has 1.1.0. Of its ${total} files of code, 1 differs from the work tree and 1 is not in it. Compare with \`diff -ru /work/src/stock /${SITE}/stock\`.`,
      ['differs: core.py', 'only in the copy: _version.py'],
    ]);
  });

  test('for an archive, the command takes out one file', async () => {
    const places = await placesOf('1.2.0');
    const { image } = await judge(whole, places['/srv/sdist.tgz'], { 'srv/s.whl': zipOf(wheel('1.2.0')) });
    expect(image.findings.map(({ message }) => message.split('`')[1]).sort()).toEqual([
      'tar --no-anchored -xOf /srv/sdist.tgz s/src/stock/core.py | diff -u /work/src/stock/core.py -',
      'unzip -p /srv/s.whl stock/core.py | diff -u /work/src/stock/core.py -',
    ]);
    expect(image.findings.flatMap(({ evidence }) => evidence)).toEqual(['differs: core.py', 'differs: core.py']);
  });

  test('the advice for a packed release is to pin it, and for a folder to put files back', async () => {
    const places = await placesOf('1.2.0');
    const adviceFor = async (place) => (await judge(whole, places[place])).image.findings[0].fix;
    expect(await adviceFor('/srv/sdist.tgz')).toContain('makes it. If a tool needs it, pin Stock-Count');
    expect(await adviceFor('/srv/old_build')).toContain("If something imports it, put the base's files in its place.");
  });

  test("under the base's version, the finding names the source that shows it to be later", async () => {
    const [finding] = (await judge(whole, under(SITE, wheel('1.2.0', '1.1.0')))).image.findings;
    expect(finding.message).toContain('No commit up to the base has its core.py, so it is later.');
  });

  test.each([
    ["under the base's version", (version) => under(SITE, wheel(version, '1.1.0')), 'stock'],
    ["under another distribution's name", (version) => under(SITE, wheel(version, '7.0', 'stock_nightly')), 'stock'],
    ['vendored with no record', (version) => under(`${SITE}/pip/_vendor/stock`, code(version)), 'pip/_vendor/stock'],
    ['renamed', (version) => under(`${SITE}/tool/_stock`, code(version)), 'tool/_stock'],
  ])('%s, its source decides, and without the history that cannot be told', async (_, copyOf, place) => {
    expect(await found(whole, copyOf('1.2.0'))).toEqual(errors(`/${SITE}/${place}`));
    expect(await found(shallow, copyOf('1.2.0'))).toEqual(warnings(`/${SITE}/${place}`));
    expect(await found(whole, copyOf('1.0.0'))).toEqual([]);
    expect(await found(shallow, copyOf('1.1.0'))).toEqual([]);
  });

  test("other distributions are no part of the copy, be they in the project's namespace or beside it", async () => {
    const spaced = (version) => ({
      'package.json': '{"name":"assets"}',
      'setup.py': `setup(name='acme-stock', version='${version}')`,
      'acme/__init__.py': '',
      'scripts/__init__.py': '',
      ...under('acme/stock', code(version)),
    });
    const layer = projectLayer(history(spaced));
    const others = under(SITE, {
      'acme/auth/login.py': 'x = 1\n',
      'scripts/other.py': 'x = 1\n',
      ...under('web', modules('py', 9)),
      'web/core.py': 'y\n',
    });
    const strangers = Object.fromEntries(Object.keys(others).map((path) => [path, 'other = 1\n']));
    const record = { [`${SITE}/acme_stock-1.1.0.dist-info/METADATA`]: 'Name: acme-stock\nVersion: 1.1.0\n' };
    for (const more of [{}, record]) {
      expect(await found(layer, strangers, more, under(`${SITE}/acme/stock`, code('1.1.0')))).toEqual([]);
      expect(await found(layer, strangers, more, under(`${SITE}/acme/stock`, code('1.2.0')))).toEqual(
        errors(`/${SITE}/acme/stock`),
      );
    }
  });

  test('a member of a monorepo counts, a checked-in dependency is in doubt, and an untracked one is none of the project', async () => {
    const member = (name, version) => ({
      'pyproject.toml': `[project]\nname = "${name}"\nversion = "${version}"\n`,
      [`${name}.py`]: CORE[version],
    });
    const names = ['stock_extra', 'grid', 'lint'];
    const layer = projectLayer([
      {
        ...tree('1.1.0'),
        ...under('libs/a', member(names[0], '1.1.0')),
        ...under('libs/b', member(names[1], '1.1.0')),
      },
    ]);
    const installed = names.map((name) =>
      under(SITE, {
        [`${name}.py`]: CORE['1.2.0'],
        [`${name}-1.2.0.dist-info/METADATA`]: `Name: ${name}\nVersion: 1.2.0\n`,
      }),
    );
    expect(await found(layer, under('work/src/lint', member('lint', '1.1.0')), ...installed)).toEqual([
      ...errors(`/${SITE}/stock_extra.py`),
      ...warnings(`/${SITE}/grid.py`),
    ]);
  });

  test('a release after the latest tag may be a backport of the fix', async () => {
    const layer = projectLayer([tree('1.0.0'), { ...tree('1.1.0'), 'src/stock/shelf_0.py': 'moved = 1\n' }], {
      script: 'git tag v1.0.0 HEAD~',
    });
    expect(await found(layer, under(SITE, wheel('1.2.0', '1.0.7')))).toEqual(warnings(`/${SITE}/stock`));
    expect(await found(layer, under(SITE, wheel('1.2.0', '1.0.0')))).toEqual([]);
  });

  test("without the history, the date in a release's changelog tells whether it came after the base", async () => {
    const dated = (day) => ({
      ...under(SITE, wheel('1.2.0', '1.1.0')),
      [`${SITE}/stock_count-1.1.0.dist-info/METADATA`]: `Name: stock_count\nVersion: 1.1.0\n\n2.0 (2030-01-01)\n\n1.1.0 (${day})\n`,
    });
    expect(await found(shallow, dated('2002-03-01'))).toEqual(errors(`/${SITE}/stock`));
    expect(await found(shallow, dated('2001-12-01'))).toEqual(warnings(`/${SITE}/stock`));
  });

  test("a history that the image's build started tells nothing", async () => {
    const fresh = projectLayer(history(tree), { script: 'rm -rf .git; git init -q; git add -A; git commit -qm x' });
    expect(await found(fresh, under('opt/stock', code('1.0.0')))).toEqual(warnings('/opt/stock'));
  });

  test('a work tree with no repository still has a version', async () => {
    const audit = async (version) =>
      (
        await noStart(
          await withFiles({ ...under('work', tree('1.1.0')), ...under(SITE, wheel(version)) }, { WorkingDir: '/work' }),
        )
      ).findings;
    expect([await audit('1.2.0'), await audit('1.0.0')]).toEqual([errors(`/${SITE}/stock`), []]);
  });

  test('a new file is later source, unless a build wrote it', async () => {
    const withFile = (name, text) => ({ ...under(SITE, wheel('1.1.0')), [`${SITE}/stock/${name}`]: text });
    expect(await found(whole, withFile('returns.py', 'kept = 1\n'))).toEqual(errors(`/${SITE}/stock`));
    expect(
      await found(
        whole,
        withFile('_version.py', 'commit = 1\n'),
        withFile('table.py', '# Generated by a tool\nx = 1\n'),
      ),
    ).toEqual([]);
  });

  test('line ends and vendored imports are no change, and a deleted line is one', async () => {
    const withCore = (text) => under('opt/stock', { ...code('1.1.0'), 'core.py': text });
    expect(await found(whole, withCore('from tool._vendor.util import rows\r\ntotal = sum(rows)\r\n'))).toEqual([]);
    expect(await found(whole, withCore(`from util.abc import rows\n${CORE['1.1.0']}`))).toEqual(errors('/opt/stock'));
    expect(await found(whole, withCore('from util import rows\n'))).toEqual(errors('/opt/stock'));
  });

  test('links, snapshots of the base, and strangers with a like name are quiet', async () => {
    expect(
      await found(whole, {
        'a/site-packages/stock_count-9.0.dist-info/METADATA': 'Name: stock-count\nVersion: 9.0\n',
        'a/site-packages/__editable__.stock_count.pth': '/work/src',
        'b/site-packages/stock': symlink('/work/src/stock'),
        ...under('c/site-packages', wheel('1.1.0', '1.2.0.dev3+g1234567')),
        ...under('work/build/lib/stock', code('1.1.0')),
        ...under('d/site-packages/market/stock', {
          '__init__.py': '',
          'core.py': 'price = 1\n',
          'ticker.py': 'x = 1\n',
        }),
      }),
    ).toEqual([]);
  });

  test('the base with changes, under an earlier number, is a warning', async () => {
    expect(await found(whole, under(SITE, wheel('1.2.0', '1.0.0')))).toEqual(warnings(`/${SITE}/stock`));
  });

  test('a copy that was replaced is judged apart from its replacement', async () => {
    const gone = { [`${SITE}/.wh.stock_count-1.2.0.dist-info`]: '', ...under(SITE, wheel('1.0.0')) };
    const { findings, image } = await judge(whole, under(SITE, wheel('1.2.0')), gone);
    expect([findings, image.findings[0].exposure]).toEqual([warnings(`/${SITE}/stock`), 'lower-layer']);
  });

  test.each([
    ['setup.py', "NAME = 'lone'\nsetup(name=NAME, py_modules=['lone'])\n"],
    ['setup.cfg', '[metadata]\nname = lone\nversion = attr: lone.__version__\n'],
  ])('a single module, named in %s, states its version in its code', async (name, manifest) => {
    const lone = (version) => `"""Counts."""\n__version__ = "${version}"\n${CORE[version]}`;
    const layer = projectLayer(
      history((version) => ({ [name]: manifest, 'lone.py': lone(version) })),
      { depth: 1 },
    );
    const copies = {
      [`${SITE}/pip/_vendor/lone.py`]: lone('1.2.0'),
      [`${SITE}/lone.py`]: lone('1.0.0'),
      [`${SITE}/web/transport/lone.py`]: 'x = 1\n',
    };
    expect(await found(layer, copies)).toEqual(errors(`/${SITE}/pip/_vendor/lone.py`));
  });

  test.each([
    [`${SITE}/pip/_vendor/stock`, 'RUN true', 'It is a part of pip, which breaks without it. Drop the task'],
    [`${SITE}/stock`, 'RUN pip install x', 'Run `pip uninstall` on the distribution'],
    ['usr/lib/python3/dist-packages/stock', 'RUN apt-get install x', 'Remove the Debian package'],
    ['root/.cache/uv/archive-v0/x/stock', 'RUN uv sync', 'uv cache clean'],
    ['srv/stock', 'COPY . /srv # buildkit', 'list it in .dockerignore'],
  ])('the advice for %s fits it', async (folder, step, advice) => {
    const image = await makeImage({
      layers: [whole, under(folder, code('1.2.0'))],
      steps: ['RUN git clone', step],
      config: { WorkingDir: '/work' },
    });
    expect((await noStart(image)).image.findings.map(({ fix }) => fix)).toEqual([expect.stringContaining(advice)]);
  });
});

describe('npm', () => {
  const manifest = (name, version, more) => JSON.stringify({ name, version, ...more });
  const tree = (version, stated = version) => ({
    'package.json': manifest('stock', stated),
    ...under('src', modules('js')),
    'src/core.js': CORE[version],
  });
  const release = (version, name = 'stock') => ({
    'package.json': manifest(name, version),
    'dist/stock.js': `var a; ${CORE[version]}`,
  });
  const shallow = projectLayer(history(tree), { depth: 1 });

  const placesOf = async (version) => ({
    '/work/node_modules/tool/node_modules/stock': under('work/node_modules/tool/node_modules/stock', release(version)),
    '/work/node_modules/alias': under('work/node_modules/alias', release(version)),
    '/usr/lib/node_modules/npm/node_modules/stock': under(
      'usr/lib/node_modules/npm/node_modules/stock',
      release(version),
    ),
    '/root/.npm/_cacache/content-v2/sha512/ab': {
      'root/.npm/_cacache/content-v2/sha512/ab': await tgzOf(under('package', release(version))),
    },
    '/root/.yarn/berry/cache/s.zip': {
      'root/.yarn/berry/cache/s.zip': zipOf(under('node_modules/stock', release(version))),
    },
    '/root/pnpm/store/v10': { [`root/pnpm/store/v10/files/ab/${'c'.repeat(126)}`]: manifest('stock', version) },
    '/site/js': under('site/js', {
      'a.js': `/*! Stock.js v${version} */ a`,
      'a.min.js': `/*!\n * Stock.js v${version} */ b`,
    }),
  });

  test('a release with only build output goes by its version', async () => {
    const later = await placesOf('1.2.0');
    expect(await found(shallow, ...Object.values(later))).toEqual(errors(...Object.keys(later)));
    for (const version of ['1.0.0', '1.1.0'])
      expect(await found(shallow, ...Object.values(await placesOf(version)))).toEqual([]);
  });

  test("the work tree's build output is quiet, unless it states a later version", async () => {
    const built = (version) => ({
      'work/dist/stock.js': `/*! stock v${version} */ a`,
      'work/dist/package.json': manifest('stock', '1.1.0'),
    });
    expect(await found(shallow, built('1.1.0'))).toEqual([]);
    expect(await found(shallow, { 'work/dist/stock.js': built('1.2.0')['work/dist/stock.js'] })).toEqual(
      errors('/work/dist/stock.js'),
    );
  });

  test('tags stand in for a version that the manifest does not keep', async () => {
    const layer = (stated) =>
      projectLayer(
        history((version) => tree(version, stated)),
        { script: 'git tag v1.0.0 HEAD~' },
      );
    const installed = (version) => under('work/node_modules/stock', release(version));
    for (const stated of ['0.0.0-development', '0.1.0']) {
      expect(await found(layer(stated), installed('1.2.0'))).toEqual(errors('/work/node_modules/stock'));
      expect(await found(layer(stated), installed('1.0.0'))).toEqual([]);
    }
    expect(await found(layer('1.2.0'), installed('1.2.0'))).toEqual(warnings('/work/node_modules/stock'));
  });

  test.each([
    [{ 'package.json': manifest('top', '1.1.0', { private: true, workspaces: ['packages/*'] }) }],
    [
      {
        'package.json': manifest('top', '1.1.0', { private: true }),
        'pnpm-workspace.yaml': "packages:\n  - 'packages/*' # all\n",
      },
    ],
  ])(
    'the members of a workspace count, and its private packages, fixtures and checked-in tools do not',
    async (top) => {
      const layer = projectLayer([
        {
          ...top,
          ...under('packages/core', release('1.1.0', '@acme/core')),
          ...under('packages/core/test/fixtures/a', release('1.2.0', '@acme/core')),
          ...under('static/grid', release('1.0.0', 'grid')),
        },
      ]);
      const installed = ['@acme/core', 'top', 'grid'].map((name) =>
        under(`work/node_modules/t/node_modules/${name}`, release('1.2.0', name)),
      );
      expect(await found(layer, ...installed)).toEqual(errors('/work/node_modules/t/node_modules/@acme/core'));
    },
  );

  test('one unchanged script does not make a later build the base', async () => {
    const script = { 'bin/cli.js': 'require("../dist/stock.js")\n' };
    const layer = projectLayer([{ ...tree('1.1.0', '0.0.0-development'), ...script }], { script: 'git tag v1.1.0' });
    expect(await found(layer, under('work/node_modules/stock', { ...release('1.2.0'), ...script }))).toEqual(
      errors('/work/node_modules/stock'),
    );
  });

  test('build output counts among the files that differ', async () => {
    const layer = projectLayer([{ ...tree('1.1.0'), 'bin/cli.js': 'run(1)\n' }]);
    const copy = { ...release('1.2.0'), 'bin/cli.js': 'run(2)\n', 'dist/esm/stock.js': 'a' };
    const [{ message, evidence }] = (await judge(layer, under('work/node_modules/stock', copy))).image.findings;
    expect(message).toContain('Of its 3 files of code, 1 differs from the work tree and 2 are not in it.');
    expect(evidence).toEqual(['differs: bin/cli.js', 'only in the copy: dist/esm/stock.js, dist/stock.js']);
  });

  test('two bundles of one name are told apart', async () => {
    const bundle = (version, kind) => `/*! stock v${version} */ ${kind}`;
    const layer = projectLayer([{ ...tree('1.1.0'), 'stock.js': bundle('1.1.0', 'a') }]);
    const copy = under('site/js', { 'stock.js': bundle('1.2.0', 'b'), 'esm/stock.js': bundle('1.2.0', 'c') });
    const [{ message, evidence }] = (await judge(layer, copy)).image.findings;
    expect([message.split('`')[1], evidence]).toEqual([
      'diff -ru /work/stock.js /site/js/stock.js',
      ['differs: stock.js, esm/stock.js'],
    ]);
  });

  test.each([
    [{ repository: 'moved/stock' }, errors],
    [{}, warnings],
    [{ repository: 'other/utils' }, () => []],
  ])('a member with a plain name is told from a stranger by %j', async (more, expected) => {
    const layer = projectLayer([
      {
        'package.json': manifest('top', '1.0.0', { repository: 'acme/stock' }),
        'packages/utils/package.json': manifest('utils', '1.1.0'),
      },
    ]);
    const copy = { 'package.json': manifest('utils', '3.0.0', more), 'index.js': 'x' };
    expect(await found(layer, under('work/node_modules/utils', copy))).toEqual(expected('/work/node_modules/utils'));
  });

  test('a stranger with the usual file names is no copy', async () => {
    const usual = (text) =>
      Object.fromEntries(
        ['index', 'parser', 'lexer', 'utils'].map((name) => [
          `lib/${name}.js`,
          `${name} = "${text}".repeat(9) + "and some more text"`,
        ]),
      );
    const layer = projectLayer([{ 'package.json': manifest('stock', '1.1.0'), ...usual('ours') }]);
    expect(await found(layer, under('work/node_modules/other', usual('theirs')))).toEqual([]);
  });
});

describe('other ecosystems', () => {
  const go = (version) => ({ 'go.mod': 'module example.com/Acme/stock\n', ...modules('go'), 'core.go': CORE[version] });
  const crate = (version) => ({
    'Cargo.toml': `[package]\nname = "stock"\nversion = "${version}"\n`,
    'src/lib.rs': CORE[version],
  });
  const java = (version) => under('src/main/java/com/acme', { ...modules('java'), 'Core.java': CORE[version] });
  const jar = (version, more) =>
    zipOf({ ...under('com/acme', { ...modules('class'), 'Core.class': CORE[version] }), ...more });
  const gem = (version) => ({
    'lib/stock.rb': CORE[version],
    'lib/stock/version.rb': `module Stock\n  VERSION = "${version}"\nend\n`,
  });

  test.each([
    [
      'Go',
      go,
      (version) => ({
        [`/go/pkg/mod/example.com/!acme/stock@v${version}`]: under(
          `go/pkg/mod/example.com/!acme/stock@v${version}`,
          go(version),
        ),
        '/go/pkg/mod/cache/download/example.com/!acme/stock/@v/v.zip': {
          'go/pkg/mod/cache/download/example.com/!acme/stock/@v/v.zip': zipOf(
            under(`example.com/Acme/stock@v${version}`, go(version)),
          ),
        },
        '/usr/local/go/src/cmd/vendor/example.com/Acme/stock': {
          'usr/local/go/src/cmd/vendor/example.com/Acme/stock/core.go': CORE[version],
        },
      }),
    ],
    [
      'Cargo',
      (version) => ({
        'Cargo.toml': `[workspace.package]\nversion = "${version}"\n`,
        ...under('crates/stock', {
          ...crate(version),
          'Cargo.toml': '[package]\nname = "stock"\nversion.workspace = true\n',
        }),
      }),
      async (version) => ({
        '/root/.cargo/registry/src/index/s': under('root/.cargo/registry/src/index/s', crate(version)),
        '/root/.cargo/registry/cache/index/s.crate': {
          'root/.cargo/registry/cache/index/s.crate': await tgzOf(under('s', crate(version))),
        },
      }),
    ],
    [
      'Maven',
      (version) => ({
        'pom.xml': `<project><!-- <version>9</version> --><parent><groupId>com.acme</groupId><version>\${revision}</version></parent><artifactId>stock</artifactId><properties><revision>${version}-SNAPSHOT</revision></properties></project>`,
        ...java(version),
      }),
      (version) => ({
        '/root/.m2/repository/a.jar': {
          'root/.m2/repository/a.jar': jar(version, {
            'META-INF/maven/com.acme/stock/pom.properties': `groupId=com.acme\nartifactId=stock\nversion=${version}\n`,
          }),
          'root/.m2/repository/other.jar': zipOf({
            'org/x/X.class': 'x',
            'META-INF/maven/org.x/stock/pom.properties': 'groupId=org.x\nartifactId=stock\nversion=9.0\n',
          }),
          'work/target/stock-1.1.0-SNAPSHOT.jar': jar('1.1.0'),
          ...under('work/target/classes/com/acme', modules('class')),
        },
      }),
    ],
    [
      'Gradle',
      (version) => ({
        'settings.gradle': "rootProject.name = 'stock'\n",
        'gradle.properties': `version=${version}\n`,
        ...java(version),
      }),
      (version) => ({
        [`/root/.gradle/caches/modules-2/stock-${version}.jar`]: {
          [`root/.gradle/caches/modules-2/stock-${version}.jar`]: jar(version),
        },
      }),
    ],
    [
      'a gem',
      (version) => ({
        'stock.gemspec': 'Gem::Specification.new do |s|\n  s.name = "stock"\n  s.version = Stock::VERSION\nend\n',
        ...gem(version),
      }),
      async (version) => ({
        [`/var/lib/gems/3.1.0/gems/stock-${version}`]: under(`var/lib/gems/3.1.0/gems/stock-${version}`, gem(version)),
        [`/var/lib/gems/3.1.0/cache/stock-${version}.gem`]: {
          [`var/lib/gems/3.1.0/cache/stock-${version}.gem`]: await tarOf({ 'data.tar.gz': await tgzOf(gem(version)) }),
        },
      }),
    ],
  ])('%s: a later release fails, and an earlier one is quiet', async (_, tree, placesOf) => {
    const layer = projectLayer(history(tree));
    const later = await placesOf('1.2.0');
    expect(await found(layer, ...Object.values(later))).toEqual(errors(...Object.keys(later)));
    expect(await found(layer, ...Object.values(await placesOf('1.0.0')))).toEqual([]);
  });

  test('a copy of one file needs no count', async () => {
    const { image } = await judge(projectLayer(history(crate)), under('opt/stock', crate('1.2.0')));
    expect(image.findings[0].message).toContain('Its one file of code differs from the work tree.');
  });

  test("a tag with a member's later number clears only the source that the history has", async () => {
    const tree = (version) => under('stock', { ...crate('0.3.0'), 'src/lib.rs': CORE[version] });
    const script = 'git tag v0.5.0 HEAD~';
    const copy = (source) => under('opt/stock', { ...crate('0.5.0'), 'src/lib.rs': source });
    const layer = projectLayer(history(tree), { script });
    expect(await found(layer, copy(CORE['1.2.0']))).toEqual(errors('/opt/stock'));
    for (const source of [CORE['1.0.0'], CORE['1.1.0'], CORE['1.0.0'].replace('\n', '\r\n')])
      expect(await found(layer, copy(source))).toEqual([]);
    const shallow = projectLayer(history(tree), { script: 'git tag v0.5.0', depth: 1 });
    expect(await found(shallow, copy(CORE['1.2.0']))).toEqual(warnings('/opt/stock'));
  });

  test("a nested Go module does not go by the top module's tags", async () => {
    const nested = (version) => ({ 'go.mod': 'module example.com/depot/stock\n', 'core.go': CORE[version] });
    const tree = (version) => ({ 'go.mod': 'module example.com/depot\n', ...under('stock', nested(version)) });
    const layer = projectLayer(history(tree), { script: 'git tag v1.9.0 HEAD~; git tag stock/v1.0.0 HEAD~' });
    const place = (version) => `go/pkg/mod/example.com/depot/stock@v${version}`;
    expect(await found(layer, under(place('1.2.0'), nested('1.2.0')))).toEqual(errors(`/${place('1.2.0')}`));
    expect(await found(layer, under(place('1.0.0'), nested('1.0.0')))).toEqual([]);
  });
});
