// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are Compose's variables
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { loadProject } from '../../src/task/compose/load.ts';
import { askCompose, comparable } from '../support/compose.js';
import { folderWith } from '../support/files.js';

const RUNS = Number(process.env.FUZZ_RUNS ?? 200);
const SEED = Number(process.env.FUZZ_SEED ?? 1);

// Each generator gives YAML in flow style, so that it can hold tags, aliases and any spelling of a number.
const one = (...choices) => fc.oneof(...choices.map((each) => (typeof each === 'string' ? fc.constant(each) : each)));
const quoted = (...choices) => one(...choices).map((text) => JSON.stringify(text));
const joined = (part, glue, maxLength = 3) => fc.array(part, { maxLength }).map((parts) => parts.join(glue));
const concat = (...parts) => fc.tuple(...parts.map((part) => one(part))).map((all) => all.join(''));
const list = (...items) => concat('[', joined(one(...items), ', '), ']');
const sometimes = (value, oneIn) =>
  fc.tuple(fc.noBias(fc.nat(oneIn - 1)), one(value)).map(([n, v]) => (n === oneIn - 1 ? v : ''));
const tagged = (value) =>
  fc.tuple(value, sometimes(one('!reset', '!override'), 12)).map(([text, tag]) => {
    if (tag === '!reset') return '!reset null';
    // Compose does not look for tags under `!override`.
    return /^["[{][^!]*$/.test(text) ? `${tag} ${text}` : text;
  });
const entries = (shape, oneIn) =>
  Object.entries(shape).map(([key, value]) => sometimes(concat(`${key}: `, tagged(one(value))), oneIn));
const braces = (parts) =>
  fc.tuple(...parts.map((part) => one(part))).map((all) => `{${all.filter(Boolean).join(', ')}}`);
const map = (shape, oneIn = 2, ...always) => braces([...always, ...entries(shape, oneIn)]);
const each = (keys, value) => Object.fromEntries(keys.map((key) => [key, value]));
const subset = (...names) => fc.shuffledSubarray(names).map((some) => `[${some}]`);

const NAMES = ['A', 'B', 'C', 'EMPTY', 'NONE'];
const name = one(...NAMES);
const { template } = fc.letrec((tie) => ({
  template: joined(
    fc.oneof(
      { maxDepth: 2 },
      one('x', ' y', '$$', '$$A', '-', '$ ', '{z}', 'é', '=', '${PWD}', '${COMPOSE_PROJECT_NAME}', '${SET:?no}'),
      concat('$', name),
      concat('${', name, '}'),
      concat('${', name, one(':-', '-', ':+', '+'), tie('template'), '}'),
    ),
    '',
  ),
}));
const flag = one('true', 'false', '"yes"', '"off"', '"${NONE:-true}"', '"${NONE-False}"');
const number = one(
  '1',
  '1.0',
  '1.10',
  '010',
  '0x1f',
  '1_000',
  '1e3',
  '12345678.5',
  '0.00001',
  '-3',
  '2024-01-02',
  '1.2.3',
);
const assignments = one(
  list(quoted(name, concat(name, '=', template), concat(name, '=', one('1', '2')))),
  map({ ...each(NAMES, one(quoted(template), number, 'null', 'true', 'no')), $A: 'key' }, 3),
);
const word = one(
  'a',
  'b c',
  "'d  e'",
  '"f \\" \\n"',
  '""',
  'g\\ h',
  "'\\n'",
  '$$X',
  '$$(i j)',
  '`k l`',
  '#',
  '\n',
  '2',
);
const line = concat(joined(word, ' ', 4), joined(word, '', 2), sometimes(one(' && z', '; z', ' 2>z', '|z'), 5));
const command = one(quoted(line), list(quoted(template)), 'null');
const path = one('.', './data', '../up', '/abs/dir', './a/../b/', '${PWD}/x', '${NONE:-./d}', './${SET}');
const target = one('/t', '/u', '/t/v', '/${SET}');
const volume = one(
  quoted(target, concat(one(path, 'vol'), ':', target, one('', '/', ':ro', ':rw', ':ro,z', ':nocopy'))),
  map(
    { read_only: flag },
    2,
    'type: bind',
    concat('source: ', quoted(path, 'bare')),
    concat('target: ', quoted(target)),
  ),
  map({ source: 'vol', volume: map({ nocopy: flag, subpath: 'sub' }) }, 2, 'type: volume', 'target: /u'),
  '{type: tmpfs, target: /t}',
);
const grants = list(
  'one',
  'two',
  map(
    {
      target: one('/one', 'rel', '/run/secrets/one'),
      uid: '"7"',
      gid: '"8"',
      mode: one('0440', '"0400"', '288', '0o644'),
    },
    2,
    one('source: one', 'source: two'),
  ),
);
const envPath = one('a.env', './b.env', '"${PWD}/sub/a.env"');
const duration = one('1s', '1m30s', '500ms', '1.5h', '1d', '"${NONE:-2}s"');
const condition = one('condition: service_healthy', 'condition: service_started');
const SERVICE = {
  image: quoted(concat('i', template)),
  build: one(
    quoted(path, 'https://example.com/r.git#main', 'git@example.com:r.git'),
    map({ context: quoted(path), dockerfile: 'sub/D', args: assignments, target: one('t', 'u') }),
  ),
  command,
  entrypoint: command,
  environment: assignments,
  env_file: one(envPath, list(envPath, '{path: gone.env, required: false}', '{path: raw.env, format: raw}')),
  user: quoted('1:2', template),
  working_dir: quoted(target),
  restart: one('"no"', 'always'),
  mem_limit: one('1024', '1.5g', '512M', '"2 kb"', '1GiB', '"${NONE:-64}m"'),
  volumes: list(volume),
  tmpfs: one('/run', list('/run', '"/tmp:size=1m"', '"/tmp:size=2m"')),
  volumes_from: subset('db', '"web:ro"', '"container:c"'),
  configs: grants,
  secrets: grants,
  depends_on: one(subset('db', 'web'), map(each(['db', 'web'], map({ required: flag }, 2, condition)))),
  healthcheck: map({
    test: one(quoted(template), '[CMD, a]', '[CMD-SHELL, b]', '[NONE]'),
    ...each(['interval', 'timeout', 'start_period'], duration),
    retries: one('3', '"${NONE:-4}"'),
    disable: flag,
  }),
  networks: one(
    subset('front', 'default'),
    map(each(['front', 'back'], one('null', map({ aliases: subset('p', 'q'), ipv4_address: '10.0.0.2' })))),
  ),
  links: subset('db', '"web:alias"'),
  pid: one('host', '"service:db"'),
  extra_hosts: one(
    subset('"h:1.1.1.1"', '"h=2.2.2.2"', '"i=[::1]"', '"j:::2"'),
    map({ h: '3.3.3.3', k: '["::3", 4.4.4.4]' }),
  ),
  privileged: flag,
  use_api_socket: one('true', 'false'),
  cap_add: subset('NET_ADMIN', 'SYS_PTRACE'),
  labels: one('[a=b]', '{a: c}'),
};
const RARE = {
  profiles: subset('p', 'q'),
  scale: one('0', '2', '"${NONE:-0}"'),
  deploy: map({ replicas: one('0', '1') }),
};
const service = (parents, ...always) =>
  braces([
    ...always,
    parents.length > 0 ? sometimes(concat('extends: ', one(...parents)), 2) : '',
    // Some keys often, so that they meet in a merge.
    ...Object.keys(SERVICE).flatMap((key) =>
      entries({ [key]: SERVICE[key] }, /^(env|vol.*s$|build|dep)/.test(key) ? 2 : 5),
    ),
    ...entries(RARE, 15),
  ]);
const source = (...kinds) => one(concat('{file: ', quoted(path), '}'), ...kinds);

function document({ parents = [], include } = {}) {
  const inherits = sometimes(one('<<: *first', '<<: [*second, *first]'), 4);
  const lines = [
    // Compose merges these too, and refuses two shapes under one key.
    concat('x-', fc.uuid(), ': &first ', service([])),
    'x-second: &second {user: second, environment: &env {A: anchored}}',
    sometimes('name: Na.med', 8),
    include ? sometimes(concat('include: [', include, ']'), 3) : '',
    concat(
      'services: ',
      braces([
        concat('db: ', service(parents, inherits)),
        sometimes(concat('web: ', service([...parents, 'db', '{service: db}'], inherits)), 2),
        sometimes(
          one('job: {extends: {service: db}, environment: *env}', 'net: {image: n, network_mode: "service:db"}'),
          3,
        ),
      ]),
    ),
    ...entries(
      {
        volumes: map({
          vol: one('null', '{driver: local}', concat('{driver_opts: {o: bind, device: ', quoted(path), '}}')),
          ext: '{external: true}',
        }),
        networks: map({
          front: one(
            'null',
            map({
              internal: flag,
              driver: 'bridge',
              ipam: one('{config: [{subnet: 10.0.0.0/24}]}', '{config: [{subnet: 10.1.0.0/24}]}'),
            }),
          ),
        }),
        configs: map({ one: source(), two: concat('{content: ', quoted(concat('c', template)), '}') }),
        secrets: map({ one: source(), two: '{environment: SET}' }),
      },
      3,
    ),
  ];
  return fc.tuple(...lines.map((part) => one(part))).map((all) => `${all.filter(Boolean).join('\n')}\n`);
}
const file = (options) => concat(document(options), sometimes(concat('---\n', document(options)), 6));

const special = one('\\n', '\\t', '\\\\', '\\"', "\\'", '\\$A', '\\q', '\\0101', '\n', ' # c', '#');
const envValue = one(
  concat(template, one('', ' # c', '#d', '  ', '\\n', ' "q"')),
  concat('"', template, special, template, '"', one('', ' # c')),
  concat("'", template, special, "'"),
);
const envLine = one(
  concat(one('', 'export ', '  '), one('A', 'B', 'C'), one('=', ' = ', ': '), envValue),
  name,
  '# note',
  '',
);
const envFile = (...more) =>
  fc
    .tuple(joined(one(envLine, ...more), '\n', 5), one('', '\ufeff'), one('\n', '\r\n'))
    // Our text reader makes a line break in quotes `\n`, where Compose keeps its `\r`.
    .map(([text, mark, end]) => mark + `${text}\n`.replace(/\n(?=(export | {2})?[ABC] ?[=:]|$)/g, end));

const extended = ['{file: sub/base.yaml, service: db}', '{file: ./sub/deep/base.yaml, service: db}'];
const included = one(
  'sub/part.yaml',
  map(
    { project_directory: one('sub/deep', '.'), env_file: one('a.env', '[b.env, sub/a.env]') },
    2,
    one('path: sub/deep/base.yaml', 'path: [sub/deep/base.yaml, more.yaml]'),
  ),
);
const project = fc.record({
  files: fc.record({
    'a.yaml': file({ parents: extended, include: included }),
    'b.yaml': file({ parents: extended, include: included }),
    'more.yaml': file(),
    'sub/base.yaml': file({ parents: ['{file: deep/base.yaml, service: db}'] }),
    'sub/part.yaml': file({ parents: ['{file: base.yaml, service: db}'], include: one('deep/base.yaml') }),
    'sub/deep/base.yaml': file(),
    '.env': envFile('COMPOSE_PROFILES=p'),
    ...each(
      ['a.env', 'b.env', 'sub/.env', 'sub/a.env', 'sub/b.env', 'sub/deep/.env', 'sub/deep/a.env', 'sub/deep/b.env'],
      envFile(),
    ),
    ...each(
      ['raw.env', 'sub/raw.env', 'sub/deep/raw.env'],
      joined(one('A="$B" # c ', ' B=\\n', 'SET', '# note', ''), '\n'),
    ),
  }),
  documents: fc.constantFrom(
    ['a.yaml'],
    ['a.yaml', 'b.yaml'],
    ['a.yaml', 'b.yaml', 'more.yaml'],
    ['more.yaml', 'sub/deep/base.yaml'],
  ),
  variables: fc.record(
    { SET: one('set'), EMPTY: one(''), A: one('given', '$B'), COMPOSE_PROFILES: one('q', 'r, p', '*') },
    { requiredKeys: ['SET', 'EMPTY'] },
  ),
});

test('reads generated projects as Compose does', { timeout: 60_000 + RUNS * 2000 }, async () => {
  expect(process.env.COMPOSE, 'COMPOSE names the docker-compose program').toBeTruthy();
  const refusals = [];
  for (const [run, { files, documents, variables }] of fc
    .sample(fc.noBias(project), { numRuns: RUNS, seed: SEED })
    .entries()) {
    const folder = folderWith(files);
    const input = { folder, documents: documents.map((each) => join(folder, each)), variables, mayRead: () => true };
    const { reading, refusal } = askCompose(input);
    if (refusal) refusals.push(refusal);
    else {
      const ours = await loadProject(input).then(comparable, String);
      expect
        .soft(ours, `run ${run} of seed ${SEED}: ${JSON.stringify({ folder, documents, variables })}`)
        .toEqual(reading);
    }
  }
  console.log(`${RUNS - refusals.length} of ${RUNS} projects compared`);
  expect(refusals.length, refusals.join('\n')).toBeLessThan(RUNS / 5);
});
