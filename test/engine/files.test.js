import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { auditJson, cli, quick } from '../support/command.js';
import { BASE, BUSYBOX, makeImage, running, withFiles } from '../support/images.js';
import { symlink } from '../support/tars.js';

const unexpected = (...paths) => paths.map((path) => `error unexpected-file ${path}`).sort();
const without = (...names) => Object.fromEntries(Object.entries(BASE).filter(([name]) => !names.includes(name)));
const NO_TOOLBOX = ['--toolbox', 'cleanroom-test/no-such-toolbox'];

describe.concurrent('watched folders', () => {
  test('empty folders pass', async () => {
    const { code, findings, image } = await quick(
      await withFiles({ 'tmp/': { mode: 0o1777 }, 'tmp/a/b/': {}, 'opt/x': 'x' }),
    );
    expect([code, findings, image.status, image.examined.processes]).toEqual([0, [], 'passed', 1]);
  });

  test('each file comes with its type, size, mode, owner and exposure', async () => {
    const name = await withFiles({
      'tmp/.program': { ...BUSYBOX, mode: 0o711 },
      'tmp/a.gz': { data: gzipSync('x'), mode: 0o640, gid: 50 },
      'tmp/change': { data: '--- a/x\n+++ b/x\n@@ -1 +1 @@\n', mode: 0o200, uid: 1000 },
      'tmp/link': symlink('/etc/passwd'),
      'var/tmp/closed/': { mode: 0o700 },
      'var/tmp/closed/note': 'note',
    });
    const { code, image } = await auditJson([name, '--user', 'agent'], {
      config: { allow: [{ path: '/**', check: 'protected-copy' }] },
    });
    expect(code).toBe(1);
    expect(
      image.findings.map(({ path, file, exposure }) => [path, file.type, file.size, file.mode, file.owner, exposure]),
    ).toEqual([
      ['/tmp/a.gz', 'archive', 21, '0640', '0:50', 'readable'],
      ['/tmp/change', 'patch', 28, '0200', '1000:0', 'readable'],
      ['/tmp/link', 'symlink', 0, '0777', '0:0', 'readable'],
      ['/tmp/.program', 'elf', BUSYBOX.data.length, '0711', '0:0', 'unreadable'],
      ['/var/tmp/closed/note', 'text', 4, '0644', '0:0', 'unreadable'],
    ]);
  });

  test.each([
    ['a symlink', { base: without('tmp/'), layers: [{ tmp: symlink('data/t'), 'data/t/leak': 'x' }] }, ['/tmp/leak']],
    [
      'what /var/tmp links to',
      { base: without('var/tmp/'), layers: [{ 'var/tmp': symlink('/tmp'), 'tmp/leak': 'x' }] },
      ['/tmp/leak'],
    ],
    ['missing', { base: without('tmp/', 'var/tmp/') }, []],
    [
      'a volume',
      { layers: [{ 'tmp/old': 'x' }], config: { Volumes: { '/tmp': {} }, Cmd: ['sh', '-c', 'touch /tmp/new; sh'] } },
      ['/tmp/new', '/tmp/old'],
    ],
    [
      'a link into memory',
      {
        base: without('tmp/'),
        layers: [{ tmp: symlink('/dev/shm') }],
        config: { Cmd: ['sh', '-c', 'touch /tmp/x; sh'] },
      },
      ['/dev/shm/x'],
    ],
  ])('/tmp as %s', async (_, description, paths) => {
    const { findings, gaps } = await auditJson(await makeImage(description));
    expect([findings, gaps]).toEqual([unexpected(...paths), []]);
  });

  test('files, pipes and sockets made during start-up', async () => {
    const name = await running(
      'echo 1 > /dev/shm/.a; mkfifo /tmp/pipe; touch /tmp/sock; busybox ln -s /tmp/sock /dev/log; busybox syslogd -O /dev/null',
    );
    const { findings, gaps } = await quick(name);
    expect([findings, gaps]).toEqual([unexpected('/dev/shm/.a', '/tmp/pipe', '/tmp/sock'), []]);
  });

  test.each([
    ['no find', without('bin/find')],
    ['a find that prints nothing', { ...BASE, 'bin/find': { data: '#!/bin/sh\n', mode: 0o755 } }],
    [
      'a tar that leaves files out',
      { ...BASE, 'bin/tar': { data: '#!/bin/sh\nbusybox tar -cf - --no-recursion .', mode: 0o755 } },
    ],
    ['a cat that prints nothing', { ...BASE, 'bin/cat': { data: '#!/bin/sh\n', mode: 0o755 } }],
    ['no shell', without('bin/sh')],
  ])('an image with %s hides nothing', async (_, base) => {
    const config = { Cmd: ['busybox', 'sh', '-c', 'echo x > /dev/shm/b; exec sleep 600'] };
    const { findings, gaps, image } = await quick(await makeImage({ base, layers: [{ 'tmp/a': 'x' }], config }));
    expect([findings, gaps, image.examined.processes]).toEqual([unexpected('/dev/shm/b', '/tmp/a'), [], 1]);
  });

  test('no shell and no toolbox is a gap that says how to get one', async () => {
    const name = await makeImage({ base: without('bin/sh'), config: { Cmd: ['sleep', '600'] } });
    const { code, image } = await quick([name, ...NO_TOOLBOX]);
    expect(code).toBe(3);
    expect(image.gaps.map(({ reason }) => reason)).toEqual([
      expect.stringContaining('docker build -t audit-cleanroom-toolbox'),
    ]);
  });

  test('odd names stay text', async () => {
    const name = await running(
      String.raw`cd /tmp; touch "$(printf 'a\n::error::b')" "$(printf 'c\033[2J\377')" '##[error]'`,
    );
    expect((await quick(name)).findings).toEqual(
      unexpected('/tmp/a\n::error::b', '/tmp/c\x1b[2J\\xff', '/tmp/##[error]'),
    );
    const { stdout } = await cli(['--quick', name]);
    expect(stdout).toContain(String.raw`/tmp/c\x1b[2J\xff`);
    for (const command of ['\x1b', '\n::', '##[']) expect(stdout).not.toContain(command);
  });
});
