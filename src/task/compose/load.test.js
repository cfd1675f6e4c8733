// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are Compose's variables
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { folderWith } from '../../../test/support/files.js';
import { UsageError } from '../../util/errors.js';
import { loadProject } from './load.js';
import { Variables } from './variables.js';

const app = (...bodies) => bodies.map((body) => `services: {app: {${body}}}\n`).join('---\n');

/** Reads `c.yaml`, and gives the project with `/p` for its folder. Files named `refused…` may not be read. */
async function load(files, { variables = {}, more = [] } = {}) {
  const folder = folderWith(typeof files === 'string' ? { 'c.yaml': files } : files);
  const documents = [join(folder, 'c.yaml'), ...more];
  const project = await loadProject({ folder, documents, variables, mayRead: (path) => !path.includes('refused') });
  return JSON.parse(JSON.stringify(project).replaceAll(folder, '/p'));
}

const bind = (written, source, target) => ({ type: 'bind', written, source, target });
const started = { condition: 'service_started', required: true };

test('fills in the defaults, and passes other keys through', async () => {
  expect(await load(app('cap_add: ["${CAP:-NET_ADMIN}"], x-note: 1'))).toStrictEqual({
    services: {
      app: {
        cap_add: ['NET_ADMIN'],
        'x-note': 1,
        environment: {},
        volumes: [],
        volumes_from: [],
        configs: [],
        secrets: [],
        depends_on: {},
        networks: { default: {} },
        links: [],
        extra_hosts: [],
        ports: [],
      },
    },
    volumes: {},
    networks: { default: {} },
    configs: {},
    secrets: {},
    files: ['/p/.env', '/p/c.yaml'],
    unread: [],
    unset: [],
  });
});

describe('one document', () => {
  test.each([
    ['build: sub', 'build', { context: '/p/sub', dockerfile: 'Dockerfile', args: {} }],
    ['build: {args: [A, B=1, PWD]}', 'build', { context: '/p', dockerfile: 'Dockerfile', args: { B: '1', PWD: '/p' } }],
    ['build: "git@h:r.git"', 'build', { context: 'git@h:r.git', dockerfile: 'Dockerfile', args: {} }],
    [String.raw`command: a 'b\n' "c\n" d\ e "" $$(f g) 2>h`, 'command', ['a', 'b\\n', 'c\n', 'd e', '', '$(f g)']],
    ['command: a && b', 'command', ['a']],
    ['entrypoint: ""', 'entrypoint', []],
    ['environment: {A: 010, B: 1.10, C: no, $D: 1_0}', 'environment', { A: '8', B: '1.1', C: 'no', $D: '10' }],
    ['environment: {A: 2024-01-02, B: 1e7}', 'environment', { A: '2024-01-02 00:00:00 +0000 UTC', B: '1e+07' }],
    ['environment: [constructor, toString=a=b]', 'environment', { toString: 'a=b' }],
    ['mem_limit: 1.5g', 'mem_limit', 1610612736],
    ['user: $NONE', 'user', undefined],
    ['mem_limit: $NONE', 'mem_limit', undefined],
    ['healthcheck: {test: a, interval: 1m1.5s}', 'healthcheck', { test: ['CMD-SHELL', 'a'], interval: 61500 }],
    ['healthcheck: {disable: "yes", retries: "2"}', 'healthcheck', { test: ['NONE'], retries: 2 }],
    ['privileged: $NONE', 'privileged', true],
    ['privileged: "${NONE:-false}"', 'privileged', false],
    ['use_api_socket: "${NONE:?}"', 'use_api_socket', true],
    ['volumes: ["./a:/t/:ro"]', 'volumes', [{ ...bind('./a', '/p/a', '/t'), read_only: true }]],
    ['volumes: ["${NONE}/:/t$NONE"]', 'volumes', [bind('$NONE/', undefined, '/t')]],
    ['volumes: ["$A:$B", $C]', 'volumes', [bind('$A', undefined, '$B'), bind('$C', undefined, '$C')]],
    ['volumes: ["./$$A:/t"]', 'volumes', [bind('./$A', '/p/$A', '/t')]],
    ['volumes: ["~/a:/t"]', 'volumes', [bind('~/a', undefined, '/t')]],
    ['volumes: [{type: volume, source: $A, target: /t}]', 'volumes', [bind('$A', undefined, '/t')]],
    [
      'volumes: [/a, "data:/b:nocopy"], tmpfs: "/c:size=1m"',
      'volumes',
      [
        { type: 'volume', target: '/a' },
        { type: 'volume', source: 'data', written: 'data', target: '/b', volume: { nocopy: true } },
        { type: 'tmpfs', target: '/c' },
      ],
    ],
    ['configs: [{source: a, mode: 0440, uid: "7"}]', 'configs', [{ source: 'a', target: '/a', mode: 0o440, uid: 7 }]],
    ['secrets: [a]', 'secrets', [{ source: 'a', target: '/run/secrets/a' }]],
    ['links: ["a:b"], pid: "service:c", volumes_from: ["container:d"]', 'depends_on', { a: started, c: started }],
    ['network_mode: none', 'networks', {}],
    ['extra_hosts: ["a=[::1]", "b:1.1.1.1,::2"]', 'extra_hosts', ['a:::1', 'b:1.1.1.1', 'b:::2']],
  ])('%s', async (body, key, value) => {
    expect((await load(app(body))).services.app[key]).toEqual(value);
  });

  test('declares volumes, networks, configs and secrets', async () => {
    const text = `
      volumes: {a: , b: {external: {name: n}}, c: {driver: local, driver_opts: {o: bind, device: $D/x}}}
      networks: {a: {internal: "true", ipam: {config: [{subnet: 10.0.0.0/24}]}}}
      configs: {a: {file: x}, b: {file: $F}, c: {content: "$$ $V"}}
      secrets: {a: {environment: V}, b: {environment: W}}`;
    const { services, files, unread, ...rest } = await load(text, { variables: { V: 'v' } });
    expect(rest).toEqual({
      volumes: {
        a: {},
        b: { external: true, name: 'n' },
        c: { driver: 'local', driver_opts: { o: 'bind', device: '$D/x' } },
      },
      networks: { a: { internal: true, subnet: '10.0.0.0/24' } },
      configs: { a: { file: '/p/x', written: 'x' }, b: { written: '$F' }, c: { content: '$ v' } },
      secrets: { a: { content: 'v' }, b: {} },
      unset: ['D', 'F', 'W'],
    });
  });

  test('writes out anchors', async () => {
    const text = `x-a: &a {user: a, image: a}\nx-b: &b {user: b, hostname: b}\n${app('image: own, <<: [*a, *b]')}`;
    expect((await load(text)).services.app).toMatchObject({ image: 'own', user: 'a', hostname: 'b' });
  });

  test.each([
    ['', {}, ['a']],
    ['COMPOSE_PROFILES=x, p', {}, ['a', 'b']],
    ['COMPOSE_PROFILES=p', { COMPOSE_PROFILES: 'q' }, ['a', 'c']],
    ['', { COMPOSE_PROFILES: '*' }, ['a', 'b', 'c']],
  ])('starts the services of the profiles in "%s" and %j', async (env, variables, names) => {
    const text = 'services: {a: , b: {profiles: [p]}, c: {profiles: [q]}, d: {scale: 0}, e: {deploy: {replicas: "0"}}}';
    expect(Object.keys((await load({ 'c.yaml': text, '.env': env }, { variables })).services)).toEqual(names);
  });
});

describe('several documents', () => {
  test.each([
    ['command: [a]', 'command: [b]', 'command', ['b']],
    ['command: [a]', 'command: null', 'command', undefined],
    ['image: a', 'image: null', 'image', 'a'],
    ['image: a', 'image: !reset null', 'image', undefined],
    ['environment: [A=1, B=1]', 'environment: {B: 2}', 'environment', { A: '1', B: '2' }],
    ['environment: {A: 1, B: 1}', 'environment: {B: !reset null}', 'environment', { A: '1' }],
    ['environment: [A=1]', 'environment: !override {B: 2}', 'environment', { B: '2' }],
    ['build: {target: t}', 'build: b', 'build', { context: '/p/b', dockerfile: 'Dockerfile', args: {}, target: 't' }],
    ['volumes: ["/a:/t"]', 'volumes: ["/b:/t"]', 'volumes', [bind('/b', '/b', '/t')]],
    [
      'secrets: [a]',
      'secrets: [{source: b, target: /run/secrets/a}]',
      'secrets',
      [{ source: 'b', target: '/run/secrets/a' }],
    ],
    [
      'healthcheck: {test: a, retries: 1}',
      'healthcheck: {test: [NONE]}',
      'healthcheck',
      { test: ['NONE'], retries: 1 },
    ],
    ['networks: {a: {aliases: [x]}}', 'networks: [a, b]', 'networks', { a: { aliases: ['x'] }, b: {} }],
    ['depends_on: {a: {condition: service_healthy}}', 'depends_on: [a]', 'depends_on', { a: started }],
    ['extra_hosts: {a: "::1", b: "::2"}', 'extra_hosts: {b: !reset null}', 'extra_hosts', ['a:::1']],
    ['cap_add: [A, B]', 'cap_add: [B, C]', 'cap_add', ['A', 'B', 'C']],
    ['labels: {a: b}', 'labels: [c=d]', 'labels', ['a=b', 'c=d']],
  ])('%s, then %s', async (first, second, key, value) => {
    expect((await load(app(first, second))).services.app[key]).toEqual(value);
  });

  test('reads an object like a file, and leaves it as it was', async () => {
    const given = () => ({ services: { app: { user: '$U', image: undefined, volumes: ['./a:/t'], hostname: '010' } } });
    const more = [given()];
    const { services } = await load(app('image: i'), { variables: { U: 'u' }, more });
    expect(services.app).toMatchObject({
      image: 'i',
      user: 'u',
      hostname: '010',
      volumes: [bind('./a', '/p/a', '/t')],
    });
    expect(more).toEqual([given()]);
  });

  test('reads an env file once, in its first place, if an extended file names it too', async () => {
    const files = { 'c.yaml': app('extends: {file: b, service: app}, env_file: e'), b: app('env_file: [./e, f]') };
    expect((await load({ ...files, e: 'A=e', f: 'A=f' })).services.app.environment).toEqual({ A: 'f' });
  });

  test.each([
    ['*a', undefined],
    ['[*a]', 'u'],
  ])('takes a tag through <<: %s as Compose does', async (alias, user) => {
    const text = `${app('user: u')}---\nx-a: &a {user: !reset null}\n${app(`<<: ${alias}`)}`;
    expect((await load(text)).services.app.user).toBe(user);
  });

  test('keeps an included service under an !override of all of it', async () => {
    const files = { 'c.yaml': 'include: [i]\nservices: {app: !override {image: own}}', i: app('image: i, user: u') };
    expect((await load(files)).services.app).toMatchObject({ image: 'own', user: 'u' });
  });

  test('extends along a chain, with the paths of each file', async () => {
    const { services } = await load({
      'c.yaml': app('extends: {file: sub/b.yaml, service: b}, user: !reset null'),
      'sub/b.yaml': 'services: {a: {build: ., user: u, env_file: e}, b: {extends: a, volumes: ["./d:/t"]}}',
      'sub/e': 'A=1',
    });
    expect(Object.keys(services)).toEqual(['app']);
    const { build, user, environment, volumes } = services.app;
    expect([build.context, user, environment, volumes]).toEqual([
      '/p/sub',
      undefined,
      { A: '1' },
      [bind('./d', '/p/sub/d', '/t')],
    ]);
  });

  test.each([
    ['sub/i.yaml', '/p/sub', 'outer-sub'],
    ['{path: [sub/i.yaml], project_directory: other}', '/p/other', 'outer-'],
    ['{path: sub/i.yaml, env_file: e}', '/p/sub', 'outer-e'],
  ])('includes %s', async (entry, context, image) => {
    const { services } = await load({
      'c.yaml': `include: [${entry}]\n${app('user: own')}`,
      'sub/i.yaml': app('build: {}, image: $A-$B, user: included'),
      '.env': 'A=outer',
      'sub/.env': 'A=sub\nB=sub',
      e: 'B=e',
    });
    expect(services.app).toMatchObject({ build: { context }, image, user: 'own' });
  });
});

describe('variables', () => {
  test.each([
    ['$A ${A} $$A $ $1', 'a a $A $ $1', []],
    ['${E-x}|${E:-x}|${E+x}|${E:+x}|${N+x}', '|x|x||', []],
    ['${N:-${M:-{ ${A} }}}!', '{ a }!', []],
    ['${A:-$N}', 'a', []],
    ['$N${M:?why}${A?why}', 'a', ['N', 'M']],
    ['${1} ${A', '${1} ${A', []],
  ])('%s', (text, expanded, unset) => {
    const variables = new Variables({ A: 'a', E: '' });
    expect([variables.expand(text), [...variables.unset]]).toEqual([expanded, unset]);
  });

  test.each([
    ['export A = b c # note\n# more\nB: d#e', { A: 'b c', B: 'd#e' }],
    [String.raw`A="b\n\"\$C" # note`, { A: 'b\n"$C' }],
    ["A='$B\\n\nc\\''", { A: "$B\\n\nc'" }],
    ['A=1\nB=${A}2\nG=3\nC=$G\nD=', { A: '1', B: '12', G: '3', C: 'given', D: '' }],
    ['A\u00a0=\u00a0b', { A: 'b' }],
    ['G\nPATH', { G: 'given' }],
    ['\ufeffA=1\r\nB="2"\r\n', { A: '1', B: '2' }],
    ['A="$G" # b', { A: '"$G" # b' }, 'raw'],
  ])('reads the env file %j', async (e, environment, format = '') => {
    const files = { 'c.yaml': app(`env_file: [{path: e, format: "${format}"}]`), e };
    expect((await load(files, { variables: { G: 'given' } })).services.app.environment).toEqual(environment);
  });

  test("follows an unset one through .env, and never takes the caller's", async () => {
    const text = app('volumes: ["$DATA:/t"], environment: [DATA, HOME]');
    const { services, unset } = await load({ 'c.yaml': text, '.env': 'DATA=${PATH}/' });
    expect(services.app.volumes).toEqual([bind('$PATH/', undefined, '/t')]);
    expect([services.app.environment, unset]).toEqual([{ DATA: '/' }, ['PATH', 'HOME']]);
  });
});

describe('files that are not read', () => {
  test.each([
    [app('env_file: [gone, refused, /dev/null]'), ['the env_file gone', 'the env_file refused']],
    [app('env_file: [{path: gone, required: false}, {path: refused, required: false}]'), ['the env_file refused']],
    [app('env_file: [{path: ~/e, required: false}]'), ['the env_file ~/e']],
    [app('extends: {file: refused, service: a}'), ['the extended file refused']],
    ['include: [gone, refused]', ['the included file gone', 'the included file refused']],
    ['include: [{path: i.yaml, project_directory: refused.d}]', ['the env_file refused.d/.env']],
  ])('%s', async (text, unread) => {
    const files = { 'c.yaml': text, refused: '"', 'refused.d/.env': '"', 'i.yaml': '', '.env/pyvenv.cfg': '' };
    expect((await load(files)).unread).toEqual(unread);
  });
});

describe('malformed projects', () => {
  const times = (count, line) => Array.from({ length: count }, (_, i) => line(i));
  const aliases = times(30, (i) => `x-${i + 1}: &a${i + 1} [*a${i}, *a${i}]`).join('\n');
  const includes = Object.fromEntries(times(30, (i) => [`${i}`, `include: ["${i + 1}", "${i + 1}"]`]));

  test.each([
    ['bad YAML', 'a: 1\nb: [', /c.yaml:2: not valid YAML/],
    ['a list', '- a', /c.yaml: expected object/],
    ['a repeated key', app('user: a, user: b'), /c.yaml: services.app: the key "user" stands twice/],
    ['__proto__', 'services: {__proto__: {}}', /c.yaml: services: the key "__proto__" is not allowed/],
    ['an unknown alias', 'a: *b', /c.yaml: .* no anchor/],
    ['an alias in itself', 'a: &a {<<: *a}', /c.yaml: a value holds itself/],
    ['an alias bomb', `x-0: &a0 a\n${aliases}`, /c.yaml: the project is too large/],
    ['deep nesting', `a: ${'['.repeat(20000)}${']'.repeat(20000)}`, /c.yaml/],
    ['a wrong type', app('volumes: {a: b}'), /c.yaml: services.app.volumes: expected array/],
    ['a null mount', app('volumes: [null]'), /c.yaml: services.app.volumes\[0\]: expected "type"/],
    ['a bad mount', app('volumes: ["$S::/t"]'), /volumes\[0\]: expected \[source:\]target/],
    ['a bad flag', app('privileged: $S'), /privileged: expected true or false/],
    ['a bad duration', app('healthcheck: {interval: $S}'), /interval: expected a duration/],
    ['an open quote', app('command: $S "'), /command: expected a command whose quotes are closed/],
    ['a bad reference', app('image: "${S"'), /c.yaml: services.app.image: a reference to a variable is malformed/],
    ['a missing parent', app('extends: $S'), /services.app: it extends a service that the file does not have/],
    ['an extends cycle', 'services: {a: {extends: b}, b: {extends: a}}', /services.a: "extends" leads back/],
    ['an include cycle', 'include: [c.yaml]', /c.yaml: "include" leads back/],
    ['an include bomb', { 'c.yaml': 'include: ["0"]', ...includes }, /the project is too large/],
    ['a bad env file', { 'c.yaml': '', '.env': 'A=1\nB="hunter2' }, /\.env:2: expected NAME=value/],
    [
      'a variable bomb',
      { 'c.yaml': '', '.env': `A=a\n${'A=$A$A\n'.repeat(40)}` },
      /\.env:\d+: the project is too large/,
    ],
    ['a missing document', {}, /cannot read .*c.yaml: no such file/],
  ])('%s', async (_, files, message) => {
    const error = await load(files, { variables: { S: 'hunter2' } }).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(UsageError);
    expect(error.message).toMatch(message);
    expect(error.message).not.toContain('hunter2');
  });

  test('a named pipe', async () => {
    const folder = folderWith();
    execFileSync('mkfifo', [join(folder, '.env')]);
    await expect(loadProject({ folder, documents: [], variables: {}, mayRead: () => true })).rejects.toThrow(
      /not a regular file/,
    );
  });
});
