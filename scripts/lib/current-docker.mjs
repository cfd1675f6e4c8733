// A current Docker with the containerd store, for the tests. Debian's stable releases lag behind, so its packages are
// taken from Debian unstable and unpacked into .cache/. Nothing is installed.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join, resolve } from 'node:path';
import { ensurePrograms } from './host-tools.mjs';
import { PrivateEngine } from './private-engine.mjs';

const HOME = resolve('.cache/current-docker');
const KEYRING = '/usr/share/keyrings/debian-archive-keyring.gpg';
const PACKAGES = ['docker.io', 'docker-cli', 'docker-buildx', 'containerd', 'runc', 'libc6', 'libseccomp2'];

const run = (program, args, cwd) =>
  execFileSync(program, args, { cwd, encoding: 'utf8', stdio: ['ignore', 'pipe', 2] });

/** The mirror that this machine takes Debian from. */
function debianMirror() {
  run('apt-get', ['update', '-qq']);
  const uris = run('apt-get', ['indextargets', '--format', '$(REPO_URI)', 'Label: Debian']).split('\n');
  return uris.find(Boolean) ?? 'https://deb.debian.org/debian';
}

/** With an apt state of its own, so that the machine's never learns of unstable. */
function download(folder) {
  for (const name of ['lists/partial', 'none']) mkdirSync(join(folder, name), { recursive: true });
  writeFileSync(join(folder, 'sources.list'), `deb [signed-by=${KEYRING}] ${debianMirror()} sid main\n`);
  const settings = {
    'Dir::Etc::SourceList': join(folder, 'sources.list'),
    'Dir::Etc::SourceParts': join(folder, 'none'),
    'Dir::State::Lists': join(folder, 'lists'),
    'Dir::State::Status': '/dev/null',
    'Dir::Cache': folder,
    'APT::Sandbox::User': 'root',
  };
  const options = ['-qq', ...Object.entries(settings).map(([key, value]) => `-o${key}=${value}`)];
  run('apt-get', [...options, 'update']);
  run('apt-get', [...options, 'download', ...PACKAGES], folder);
  return readdirSync(folder).filter((name) => name.endsWith('.deb'));
}

function unpack() {
  ensurePrograms({ patchelf: 'patchelf', [KEYRING]: 'debian-archive-keyring' });
  console.error('Fetching a current Docker from Debian unstable into .cache/.');
  rmSync(HOME, { recursive: true, force: true });
  const [downloads, root] = [join(HOME, 'downloads'), join(HOME, 'root')];
  for (const name of download(downloads)) run('dpkg-deb', ['--extract', name, root], downloads);
  rmSync(downloads, { recursive: true });
  // runc needs a later libc than the machine's.
  const files = readdirSync(join(root, 'usr/lib'), { recursive: true });
  const loader = join(
    root,
    'usr/lib',
    files.find((name) => /-linux-gnu\/ld-linux[^/]*$/.test(name)),
  );
  run('patchelf', ['--set-interpreter', loader, '--set-rpath', dirname(loader), join(root, 'usr/sbin/runc')]);
  // Only these go on PATH, and the folder appears whole or not at all.
  const programs = [
    'bin/docker',
    'bin/containerd',
    'bin/containerd-shim-runc-v2',
    'sbin/dockerd',
    'sbin/docker-proxy',
    'sbin/runc',
  ];
  mkdirSync(join(HOME, 'partial'));
  for (const path of [...programs, 'libexec/docker/cli-plugins/docker-buildx'])
    symlinkSync(join(root, 'usr', path), join(HOME, 'partial', path.split('/').at(-1)));
  renameSync(join(HOME, 'partial'), join(HOME, 'bin'));
}

export class CurrentDocker extends PrivateEngine {
  program = join(HOME, 'bin/dockerd');
  buildx = join(HOME, 'bin/docker-buildx');
  settings = { features: { 'containerd-snapshotter': true } };

  start() {
    if (!existsSync(this.program)) unpack();
    process.env.PATH = `${join(HOME, 'bin')}${delimiter}${process.env.PATH}`;
    return super.start();
  }
}
