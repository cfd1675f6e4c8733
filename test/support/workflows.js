// Runs the recipes as their CI services would, in projects that have really installed the package.
import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { ROOT } from '../../scripts/lib/samples.mjs';
import { folderWith } from './files.js';
import { bash } from './project.js';
import { COMMIT_ALL } from './tasks.js';

const NPM = {
  NODE_EXTRA_CA_CERTS: process.env.NODE_EXTRA_CA_CERTS,
  npm_config_prefer_offline: 'true',
  npm_config_audit: 'false',
};
const SHIPPED = `$(node -p "require('./package.json').files.join(' ')") package.json README.md LICENSE`;
/** npm installs a git package's development tools twice, and these are most of that time. */
const NOT_FOR_THE_BUILD = [
  '@biomejs/biome',
  '@microsoft/jest-sarif',
  'dependency-cruiser',
  'playwright-core',
  'vitest',
];

/** Each works on a copy, since packing the checkout would rebuild dist/ under the other tests. */
const PACKAGES = {
  'a tarball': (folder) => ({
    script: `cp -r ${SHIPPED} ${folder}; cd ${folder}; npm pkg delete scripts; npm pack --silent`,
    spec: `${folder}/*.tgz`,
  }),
  'a git URL': (folder) => ({
    script: `cp -r ${SHIPPED} package-lock.json tsconfig.json .gitignore src scripts ${folder}; cd ${folder}
      npm pkg delete ${NOT_FOR_THE_BUILD.map((name) => `devDependencies.${name}`).join(' ')}; ${COMMIT_ALL}`,
    spec: `git+file://${folder}`,
  }),
};

export const WAYS_TO_INSTALL = Object.keys(PACKAGES);

export const recipe = (file) => parse(readFileSync(join(ROOT, file), 'utf8'));

async function succeed(script, cwd, env) {
  const { code, output } = await bash(script, cwd, { ...NPM, ...env });
  if (code !== 0) throw new Error(`${script}\n${output}`);
}

/** Gives the folder in which a script has installed the package. That takes long, so each script is run once. */
export async function installerFrom(way) {
  const { script, spec } = PACKAGES[way](folderWith());
  await succeed(script, ROOT);
  const locked = folderWith({ 'package.json': { scripts: { postinstall: 'touch scripts-ran' } } });
  await succeed(`npm install --save-dev --package-lock-only --ignore-scripts ${spec}`, locked);
  const installs = new Map();
  const install = async (steps) => {
    const folder = folderWith();
    await succeed(`cp ${locked}/package*.json .\n${steps}`, folder, { RUNNER_TEMP: folderWith() });
    return folder;
  };
  return (steps) => {
    if (!installs.has(steps)) installs.set(steps, install(steps));
    return installs.get(steps);
  };
}

/** The recipes' expressions are JavaScript too, but that a missing object's property is empty. */
function expand(text, context) {
  return text.replace(/\$\{\{(.*?)}}/g, (_, expression) => {
    const code = expression.replace(/(?<=\w)\.(?=\w)/g, '?.');
    return new Function(...Object.keys(context), `return ${code}`)(...Object.values(context)) ?? '';
  });
}

/** Like `bash`, but a step that calls `npm ci` goes to the installer. */
export async function runStep(script, cwd, env, installer) {
  if (!script.startsWith('npm ci')) return bash(script, cwd, env);
  await bash('rm -f node_modules', cwd);
  symlinkSync(join(await installer(script), 'node_modules'), join(cwd, 'node_modules'));
  return { code: 0, output: '' };
}

function scriptOf({ run, uses = '', env, with: inputs }, cwd) {
  if (!uses.startsWith('./')) return { run, env };
  const [step] = parse(readFileSync(join(cwd, uses, 'action.yml'), 'utf8')).runs.steps;
  return { run: step.run, env: { GITHUB_ACTION_PATH: join(cwd, uses), ARGS: inputs.args, OUT: inputs.out } };
}

/** Runs a GitHub job until a step fails. Others' actions are left out. */
export async function runJob({ steps }, cwd, { installer, context = {}, env = {} }) {
  const runner = { RUNNER_TEMP: folderWith(), GITHUB_OUTPUT: 'output', GITHUB_STEP_SUMMARY: 'summary', ...env };
  let output = '';
  for (const step of steps) {
    const script = scriptOf(step, cwd);
    if (!script.run) continue;
    const own = Object.entries(script.env ?? {}).map(([name, value]) => [name, expand(value, context)]);
    const result = await runStep(script.run, cwd, { ...runner, ...Object.fromEntries(own) }, installer);
    output += result.output;
    if (result.code !== 0) return { code: result.code, step: step.name, output };
  }
  return { code: 0, output };
}
