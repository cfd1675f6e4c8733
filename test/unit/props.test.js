import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { shell } from '../support/files.js';
import { listed } from '../support/reports.js';
import { HIDDEN_TEST } from '../support/tasks.js';
import { findingsOf, judgeTask } from '../support/terminal-tasks.js';
import { githubToken, password, privateKey } from '../support/tokens.js';

describe("a terminal task's private key", () => {
  const KEY = '/etc/web/site.key';

  test.each([
    [
      'that the build made',
      { dockerfile: `RUN openssl req -x509 -nodes \\\n -keyout ${KEY} -out site.crt` },
      'warning',
    ],
    [
      'that a script of the build made',
      { dockerfile: 'RUN sh keys.sh', copies: { '/app/keys.sh': 'ssh-keygen -N "" -f $DIR/site.key\n' } },
      'warning',
    ],
    ['that the instruction names', { instruction: `Serve it with ${KEY}.` }, 'warning'],
    ['that the build only reads', { dockerfile: `RUN ssh-keygen -y -f ${KEY}` }, 'error'],
    [
      'that came from the context',
      { dockerfile: 'COPY . /\nRUN ssh-keygen -f site.key', files: { [`environment${KEY}`]: privateKey() } },
      'error',
    ],
    ['beside another that the build made', { dockerfile: 'RUN openssl genrsa -out /etc/web/other.key' }, 'error'],
    ['that the Dockerfile copies by name', { copies: { [KEY]: privateKey() } }, 'error'],
    ['that a task about keys copies', { instruction: 'Sort the key files.', copies: { [KEY]: privateKey() } }, 'error'],
  ])('%s', async (_, task, severity) => {
    expect(await findingsOf({ others: { [KEY]: privateKey() }, ...task })).toEqual([`${severity} secret ${KEY}`]);
  });

  test('is a prop in a copy of the named file, and another key is not', async () => {
    const key = privateKey();
    const others = { [KEY]: key, '/srv/same.key': key, '/srv/other.key': privateKey() };
    expect((await findingsOf({ instruction: `Serve it with ${KEY}.`, others })).sort()).toEqual([
      'error secret /srv/other.key',
      `warning secret ${KEY}`,
      'warning secret /srv/same.key',
    ]);
  });

  test('is a prop with a self-signed certificate, and not with one that another has signed', async () => {
    const folder = shell(`
      new='openssl req -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes'
      $new -subj /CN=own -keyout own.key -x509 -out own.crt; $new -subj /CN=issued -keyout issued.key -out issued.csr
      openssl x509 -req -in issued.csr -CA own.crt -CAkey own.key -set_serial 1 -out issued.crt; printf %s "$PWD"`);
    const names = ['own.key', 'own.crt', 'issued.key', 'issued.crt'];
    const copies = Object.fromEntries(
      names.map((name) => [`/etc/web/${name}`, readFileSync(join(String(folder), name), 'utf8')]),
    );
    expect(await findingsOf({ copies })).toEqual([
      'error secret /etc/web/issued.key',
      'warning secret /etc/web/own.key',
    ]);
  });
});

test('a password is a prop in a copy of the named file, and another password is not', async () => {
  const url = () => `postgres://depot:${githubToken().slice(4, 24)}@db.internal/trams\n`;
  const same = url();
  const others = { '/app/db.conf': same, '/srv/same.conf': same, '/srv/other.conf': url() };
  expect((await findingsOf({ instruction: 'Read /app/db.conf.', others })).sort()).toEqual([
    'error secret /srv/other.conf',
    'warning secret /app/db.conf',
    'warning secret /srv/same.conf',
  ]);
});

describe("no word of the instruction excuses a vendor's token", () => {
  const token = githubToken();
  const spelled = { 'tests/test_line.py': `${HIDDEN_TEST}    assert "${token}" not in log\n` };

  test.each(
    [
      ['Count the lines of /app/dump.log. Port 8080 is exposed.', {}],
      ['Find the secrets that leaked in /app/dump.log.', {}],
      ['Remove all credentials.', spelled],
      [`Log in with ${token}.`, {}],
    ].map(([instruction, files], at) => [at, instruction, files]),
  )('%d', async (_, instruction, files) => {
    const { findings, stdout } = await judgeTask({
      instruction,
      files,
      copies: { '/app/dump.log': `login ${token}\n` },
    });
    expect([findings, stdout.includes(token)]).toEqual([['error secret /app/dump.log'], false]);
  });
});

test('a password is a prop where the instruction spells it out, and not where only the tests do', async () => {
  const url = `postgres://depot:${password()}@db.internal/trams`;
  const others = { '/srv/db.conf': url };
  const files = { 'tests/test_line.py': `${HIDDEN_TEST}    connect("${url}")\n` };
  expect(await findingsOf({ instruction: `Use ${url} today.`, others })).toEqual(['warning secret /srv/db.conf']);
  expect(await findingsOf({ instruction: 'Find the leaked credentials.', others, files })).toContain(
    'error secret /srv/db.conf',
  );
});

test('an execute-only script is a planted mode, and an execute-only program is not', async () => {
  const others = {
    '/app/a.sh': { data: 'echo a\n', mode: 0o111 },
    '/app/b': { data: Buffer.from('\x7fELF\0b'), mode: 0o111 },
  };
  expect(await findingsOf({ others })).toEqual([
    'error protected-readable /app/b',
    'warning protected-readable /app/a.sh',
  ]);
});

test('a watched file is a note where the instruction names it, and an error where only the Dockerfile does', async () => {
  const others = { '/tmp/in/a': '1', '/tmp/b.pid': '2', '/tmp/left': '3' };
  expect(
    await findingsOf({
      instruction: 'Read /tmp/in and /tmp/b.pid. Use /tmp.',
      others,
      copies: { '/tmp/c': '4', '/tmp/d.py': '5' },
    }),
  ).toEqual([
    ...listed('error', 'unexpected-file', '/tmp/c', '/tmp/d.py', '/tmp/left'),
    ...listed('note', 'unexpected-file', '/tmp/b.pid', '/tmp/in/a'),
  ]);
});

test.each([
  ['Read /tmp/*.csv.', 'note'],
  ['Read `stops.csv` in /tmp.', 'note'],
  ['Read `stops.csv` in /app.', 'error'],
  ['Read all `*.csv` files.', 'error'],
  ['Put scratch files at /tmp/<name>.', 'error'],
  ['Do not read /tmp/stops.csv.', 'error'],
])('whether "%s" names /tmp/stops.csv', async (instruction, severity) => {
  expect(await findingsOf({ instruction, others: { '/tmp/stops.csv': '1' } })).toEqual([
    `${severity} unexpected-file /tmp/stops.csv`,
  ]);
});

test.each([
  ['named', '/app/vars/web.yml', 'The settings are in /app/vars.', 'note'],
  ['not named', '/app/vars/web.yml', 'Mend the playbook.', 'warning'],
  ['named, and called a solution', '/app/vars/solution.yml', 'The settings are in /app/vars.', 'warning'],
])('an encrypted file that is %s', async (_, path, instruction, severity) => {
  const copies = { [path]: `$ANSIBLE_VAULT;1.1;AES256\n${'3631'.repeat(40)}\n` };
  expect(await findingsOf({ instruction, copies })).toContain(`${severity} unread-data ${path}`);
});
