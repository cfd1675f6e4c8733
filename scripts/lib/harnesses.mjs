// The real harnesses, for the tests that compare with them. Each is installed into .cache/, unless a variable names an
// install of it: HARBOR, INSPECT and TERMINAL_BENCH a virtual environment, COMPOSE the program. PYTHON names the one to install with.
import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { which } from './host-tools.mjs';

const HOME = resolve('.cache/harnesses');
const PYTHONS = ['python3.13', 'python3.12', 'python3'];

const run = (program, ...args) => execFileSync(program, args, { stdio: ['ignore', 2, 2] });

function findPython() {
  const isRecent = (program) =>
    spawnSync(program, ['-c', 'import sys, ensurepip; sys.exit(sys.version_info < (3, 12))']).status === 0;
  const python = (process.env.PYTHON ? [process.env.PYTHON] : PYTHONS).find(isRecent);
  if (python) return python;
  if (which('micromamba')) return fromCondaForge('python', '3.12');
  throw new Error('The harnesses need Python 3.12 or later, with venv. Put it on PATH, or set PYTHON.');
}

function fromPypi(folder, name, version) {
  run(findPython(), '-m', 'venv', folder);
  run(join(folder, 'bin/pip'), 'install', '--quiet', '--disable-pip-version-check', `${name}==${version}`);
}

function withMicromamba(folder, name, version) {
  if (!which('micromamba')) throw new Error(`micromamba is needed to install ${name}. Put it on PATH.`);
  const channel = ['--override-channels', '--channel', 'conda-forge'];
  run(which('micromamba'), 'create', '--yes', '--quiet', '--prefix', folder, ...channel, `${name}=${version}`);
}

/** Its folder. A virtual environment cannot be moved, so a file tells that it is whole. */
function installed(name, version, install) {
  const folder = join(HOME, `${name}-${version}`);
  const mark = join(folder, '.installed');
  if (existsSync(mark)) return folder;
  console.error(`Installing ${name} ${version} into .cache/.`);
  rmSync(folder, { recursive: true, force: true });
  install(folder, name, version);
  writeFileSync(mark, '');
  return folder;
}

function given(variable, program = '') {
  const path = process.env[variable];
  if (path && !existsSync(join(path, program)))
    throw new Error(`${variable} is set, but there is no ${join(path, program)}.`);
  return path && resolve(path);
}

/** The path of the program. */
export const fromCondaForge = (name, version) => join(installed(name, version, withMicromamba), 'bin', name);

export const composeProgram = () => given('COMPOSE') || fromCondaForge('docker-compose', '5.5.1');
export const harborFolder = () => given('HARBOR', 'bin/harbor') || installed('harbor', '0.26.0', fromPypi);

/** The variables that name the installs. */
export const ensureHarnesses = () => ({
  COMPOSE: composeProgram(),
  HARBOR: harborFolder(),
  INSPECT: given('INSPECT', 'bin/inspect') || installed('inspect-ai', '0.3.299', fromPypi),
  TERMINAL_BENCH: given('TERMINAL_BENCH', 'bin/tb') || installed('terminal-bench', '0.2.18', fromPypi),
});

/** The folder of the cosign that the pre-publish recipe names. Without micromamba, the tests take the one on PATH. */
export function cosignFolders() {
  if (which('micromamba')) return [dirname(fromCondaForge('cosign', '3.0.4'))];
  if (!which('cosign')) console.error('Neither cosign nor micromamba is on PATH, so the test of signing is skipped.');
  return [];
}
