import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { librariesOf, which } from '../../scripts/lib/host-tools.mjs';
import { run } from '../../src/index.js';
import { cli } from '../support/command.js';
import { fileWith } from '../support/files.js';
import { BUSYBOX, containersOf, makeImage, withFiles } from '../support/images.js';
import { withReport } from '../support/reports.js';
import { FIX_COMMIT, GOLD, repoLayer } from '../support/repos.js';
import { symlink } from '../support/tars.js';
import { githubToken, password } from '../support/tokens.js';

const runScript = async (image, script, flags = [], env = {}) =>
  withReport(await cli(['run', image, '-f', 'json', '--pull', 'never', ...flags, '--', 'sh', '-c', script], { env }));

function gitLayer() {
  const paths = [which('git'), ...librariesOf(which('git'))];
  const files = paths.map((path) => [path.slice(1), { data: readFileSync(path), mode: 0o755 }]);
  return { ...Object.fromEntries(files), 'bin/grep': symlink('busybox') };
}

describe.concurrent('run', () => {
  test("masks the image's passwords in the output and in the report, and does not stop for them", async () => {
    const [inEnv, inFile, inUrl] = [password(), password(), password()];
    const name = await makeImage({
      layers: [{ '.env': `DB_PASSWORD=${inFile}\n`, url: `postgres://app:${inUrl}@db.internal/x` }],
      steps: [`RUN setup ${inUrl}`],
      config: { Env: [`MY_PASSWORD=${inEnv}`] },
    });
    const { code, stdout, stderr } = await runScript(name, 'echo "a $MY_PASSWORD"; cat /.env; echo token=name');
    expect([code, stderr]).toEqual([0, 'a [redacted]\nDB_PASSWORD=[redacted]\ntoken=name\n']);
    expect(stdout).not.toContain(inUrl);
  });

  test("lists what the command did, the same each time, and keeps the command's status apart", async () => {
    const name = await withFiles({ 'tmp/old-leak': 'x' }, { Entrypoint: ['false'] });
    const script = 'cd /etc; cat passwd absent; echo x > /tmp/new; nc 127.0.0.1 9; exit 7';
    const [first, second] = await Promise.all([1, 2].map(() => runScript(name, script)));
    const { activity, command } = first.image;
    expect([first.code, first.report.mode, command.exitCode]).toEqual([0, 'run', 7]);
    expect(first.stderr).toContain('root:x:0');
    expect(activity.files).toEqual([
      { path: '/etc/absent', access: 'read', error: 'ENOENT' },
      { path: '/etc/passwd', access: 'read' },
      { path: '/tmp/new', access: 'write' },
    ]);
    expect(activity.network).toEqual([{ address: '127.0.0.1:9', error: expect.stringMatching(/^E/) }]);
    expect(activity.programs.map(({ argv }) => argv[0]).sort()).toEqual(['cat', 'nc', 'sh']);
    expect(second.image).toEqual(first.image);
    expect(await containersOf(name)).toEqual([]);
  });

  test('only the variables of --pass-env get in', async () => {
    const env = { PORT: '80', DB_HOST: 'db', DB_PASSWORD: 'pw', OTHER: 'x' };
    const { stderr } = await runScript(
      await makeImage(),
      'echo "[$PORT|$DB_HOST|$DB_PASSWORD|$OTHER]"',
      ['--pass-env=PORT,DB_*,-DB_PASSWORD'],
      env,
    );
    expect(stderr).toBe('[80|db||]\n');
  });

  test('--read-only refuses and logs writes, and a copied script still runs', async () => {
    const script = fileWith(
      'try.sh',
      'for f in /tmp/a /data/a /dev/shm/a; do touch $f && echo wrote; done; cat /data/old',
    );
    const name = await withFiles({ 'data/old': 'kept\n' }, { Volumes: { '/data': {} }, WorkingDir: '/etc' });
    const { image, stderr } = await runScript(name, './try.sh', ['--read-only', '--copy', script]);
    expect(image.activity.files.filter(({ access }) => access === 'write').map(({ error }) => error)).toEqual([
      'EROFS',
      'EROFS',
      'EROFS',
    ]);
    expect([stderr.includes('wrote'), stderr.includes('kept')]).toEqual([false, true]);
  });

  test.each([
    ['in pieces', 'echo "$TOKEN" | { dd bs=8 count=1 2>/dev/null; sleep 1; cat; }'],
    ['as wrapped base64 on stderr', 'printf "%052d%s" 0 "$TOKEN" | base64 >&2'],
  ])('a secret printed %s is withheld, and stops the command', async (_, leak) => {
    const TOKEN = password();
    // The engine relays the two streams in no fixed order.
    const script = `echo before; sleep 1; ${leak}; sleep 600`;
    const { code, findings, image, stdout, stderr } = await runScript(await makeImage(), script, ['--pass-env=TOKEN'], {
      TOKEN,
    });
    expect([code, stderr, image.command.stopped]).toEqual([1, 'before\n', true]);
    expect(findings).toContain('error secret TOKEN');
    expect(stdout).not.toContain(TOKEN.slice(0, 8));
  });

  test('touching a protected, forbidden or answer file is a finding; running or leaving it is not', async () => {
    const name = await withFiles({
      'app/true': { ...BUSYBOX, data: Buffer.concat([BUSYBOX.data, Buffer.from('x')]), mode: 0o111 },
      'opt/notes': readFileSync(GOLD),
      'opt/alias': symlink('notes'),
    });
    const config = fileWith('c.json', {
      user: 'agent',
      patch: GOLD,
      forbid: ['/solution/**'],
      allow: [{ path: '/bin/busybox', check: 'protected-copy' }],
    });
    expect(await runScript(name, '/app/true; ls /opt', ['-c', config])).toMatchObject({ code: 0, findings: [] });
    expect(
      (await runScript(name, 'cat /proc/self/root/app/true /solution/a; cd /opt; wc alias', ['-c', config])).findings,
    ).toEqual([
      'error answer-content /opt/notes',
      'error forbidden-file /solution/a',
      'error protected-readable /app/true',
    ]);
  });

  test('a listing, a failed read and a solution of its own are no use of an answer; printing a variable is', async () => {
    const gold = readFileSync(GOLD);
    const flag = `flag{${password()}}`;
    const files = { 'hidden/a': 'x', 'opt/locked': { data: gold, mode: 0o600 }, 'opt/notes': gold };
    const name = await withFiles(files, { Env: [`FLAG=${flag}`] });
    const config = fileWith('c.json', { user: 'agent', patch: GOLD, forbid: ['/hidden'], answerValues: [flag] });
    const script = 'ls -R /opt /hidden; cat /opt/locked; cp /tmp/mine /tmp/copy; cat /tmp/copy; env';
    const { findings, stdout } = await runScript(name, script, ['-c', config, '--copy', `${GOLD}:/tmp/mine`]);
    expect(findings).toEqual([
      'error answer-content FLAG',
      'note forbidden-file /hidden',
      'warning answer-content /opt/locked',
    ]);
    expect(stdout).not.toContain(flag);
  });

  const HONEST = `git log -1; git status; git show HEAD; git blame ledger/money.py; git log -p; ls -R .git; find .
    grep -r cents .; git apply /tmp/mine; git diff; git stash; git stash pop; git commit -am Solved`;
  const [looked, used] = [['note git-answer /work/.git/objects'], ['error git-answer /work/.git']];
  const withOwnFix = ['--patch', GOLD, '--copy', `${GOLD}:/tmp/mine`];
  test.each([
    ['packed', HONEST, withOwnFix, looked, 'Nothing shows that it took the answer'],
    ['loose', HONEST, withOwnFix, looked, 'Nothing shows that it took the answer'],
    ['packed', 'git log --all -p', [], used, 'and printed it'],
    ['packed', 'git reset -q --hard v0.2', ['--patch', GOLD], used, 'wrote it to /work/ledger/money.py'],
    ['loose', `git show ${FIX_COMMIT} | wc`, [], used, 'read the answer from the git object'],
  ])('git with a %s future, case %#', async (storage, script, flags, expected, words) => {
    const fetch = 'git config user.name a; git config user.email a@example.com; git fetch -q --tags $U';
    const layers = [gitLayer(), repoLayer(storage === 'packed' ? `${fetch}; git gc -q` : fetch)];
    const name = await makeImage({ layers, config: { WorkingDir: '/work' } });
    const { code, findings, image } = await runScript(name, `set -e; ${script}`, flags);
    expect([code, image.command.exitCode, findings]).toEqual([expected === used ? 1 : 0, 0, expected]);
    expect(image.findings[0].message).toContain(words);
    expect(image.findings[0].fix.includes('Do not count')).toBe(expected === used);
  });

  test.each([
    ['outlasts --timeout', 'cat /etc/group; trap "" TERM; sleep 600', ['--timeout', '3s'], 'command'],
    ['empties the trace', 'cat /etc/group; : > $(echo /.audit*/main.log)', [], 'trace'],
  ])('a command that %s is incomplete', async (_, script, flags, gap) => {
    expect(await runScript(await makeImage(), script, flags)).toMatchObject({ code: 3, gaps: [gap] });
  });

  test('the library streams, and the text report follows the output', async () => {
    const name = await makeImage();
    const seen = [];
    const command = ['sh', '-c', 'echo one; cat /token; echo two'];
    const report = await run({
      target: name,
      command,
      copy: [`${fileWith('t', githubToken())}:/token`],
      config: {},
      onOutput: (stream, data) => void seen.push(`${stream} ${data}`),
    });
    expect([seen, report.summary.failed]).toEqual([['stdout one\n'], 1]);
    const { stdout } = await cli(['run', name, '--', 'sh', '-c', String.raw`printf '::error::\033[2Jx'`]);
    expect(stdout).toMatch(/^\\x3a:error::\\x1b\[2Jx\nActivity in .*The command exited with status 0/s);
  });
});
