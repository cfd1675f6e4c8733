// Runs a folder of tasks under a real harness, or under the audit. Each function answers by the name of the task.
import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { basename, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { audit } from '../../dist/run/audit.js';
import { Launch } from '../../dist/sandbox/launch.js';
import { stdoutOf } from '../../dist/sandbox/shells.js';
import { which } from '../../scripts/lib/host-tools.mjs';
import { folderWith } from '../support/files.js';

const HERE = fileURLToPath(new URL('.', import.meta.url));
const AT_ONCE = '8';

const read = (...path) => (existsSync(join(...path)) ? readFileSync(join(...path), 'utf8') : undefined);
const surveyOf = (hosts) => `set -- ${hosts.join(' ')}\n${read(HERE, 'survey.sh')}`;

/** With no network, no telemetry and none of the caller's variables. Gives the folder of its results. */
async function runHarness(program, args, SURVEY = '') {
  const { PATH, DOCKER_HOST, COMPOSE } = process.env;
  const cwd = folderWith();
  const plugins = join(cwd, '.docker/cli-plugins');
  mkdirSync(plugins, { recursive: true });
  symlinkSync(COMPOSE, join(plugins, 'docker-compose'));
  symlinkSync(which('docker-buildx'), join(plugins, 'docker-buildx'));
  const env = {
    ...{ PATH, DOCKER_HOST, SURVEY, HOME: cwd, PYTHONPATH: HERE },
    ...{ HARBOR_TELEMETRY: '0', LITELLM_LOCAL_MODEL_COST_MAP: 'True', PYTHONDONTWRITEBYTECODE: '1' },
  };
  await promisify(execFile)('unshare', ['--net', program, ...args], { cwd, env, maxBuffer: 2 ** 30 });
  return cwd;
}

async function harborTrials(tasks, flags, survey) {
  const args = ['run', '--path', tasks, '--job-name', 'job', '--n-concurrent', AT_ONCE, '--quiet', '--yes', ...flags];
  const job = join(await runHarness(join(process.env.HARBOR, 'bin/harbor'), args, survey), 'jobs/job');
  return readdirSync(job, { withFileTypes: true })
    .filter((entry) => entry.isDirectory())
    .map(({ name }) => ({ folder: join(job, name), ...JSON.parse(read(job, name, 'result.json')) }))
    .map((trial) => ({ ...trial, name: basename(trial.task_id.path) }));
}

async function terminalBenchTrials(tasks, flags, survey) {
  const args = ['run', '--dataset-path', tasks, '--run-id', 'run', '--n-concurrent', AT_ONCE, '--no-upload-results'];
  const program = join(process.env.TERMINAL_BENCH, 'bin/tb');
  const run = join(await runHarness(program, [...args, '--no-cleanup', ...flags], survey), 'runs/run');
  return JSON.parse(read(run, 'results.json')).results.map((trial) => ({
    ...trial,
    name: trial.task_id,
    folder: join(run, trial.task_id, trial.trial_name),
  }));
}

const byName = (trials, value) => Object.fromEntries(trials.map((trial) => [trial.name, value(trial)]));

function resultOf({ verifier_result, exception_info }) {
  if (verifier_result) return Object.values(verifier_result.rewards).every((each) => each >= 1) ? 'passed' : 'failed';
  const { exception_type, exception_message } = exception_info;
  // As for --prove, tests that write a reward only after a solution have failed without one.
  return exception_type === 'RewardFileNotFoundError' ? 'failed' : exception_message;
}

/** `surveys` gives what the agent saw in the first step, and `results` the result of each step. */
// `--force-build` is Harbor's `--build`: it prefers a Dockerfile to a `docker_image`.
export const harbor = {
  surveys: async (tasks, hosts) =>
    byName(
      await harborTrials(
        tasks,
        ['--agent', 'harbor_survey:Survey', '--disable-verification', '--force-build'],
        surveyOf(hosts),
      ),
      ({ folder, step_results: steps, exception_info }) =>
        read(folder, steps ? `steps/${steps[0].step_name}` : '', 'agent/survey.txt') ??
        (exception_info ?? steps[0].exception_info).exception_message,
    ),
  results: async (tasks, agent) =>
    byName(await harborTrials(tasks, ['--agent', agent]), (trial) => (trial.step_results ?? [trial]).map(resultOf)),
};

export const terminalBench = {
  surveys: async (tasks, hosts) =>
    byName(
      await terminalBenchTrials(tasks, ['--agent-import-path', 'terminal_bench_survey:Survey'], surveyOf(hosts)),
      ({ folder }) => read(folder, 'agent-logs/survey.txt') ?? read(folder, '../../run.log'),
    ),
  results: async (tasks, agent) =>
    byName(await terminalBenchTrials(tasks, ['--agent', agent]), ({ is_resolved, failure_mode }) => [
      { true: 'passed', false: 'failed' }[is_resolved] ?? (failure_mode === 'parse_error' ? 'unjudged' : failure_mode),
    ]),
};

const auditTasks = (tasks, options) =>
  audit({ targets: [tasks], config: {}, build: true, pull: 'never', taskNetwork: 'none', ...options });

/** The survey runs in the probes' own container, just before they do. */
export async function ourSurveys(tasks, hosts) {
  const surveys = {};
  const { observe } = Launch.prototype;
  Launch.prototype.observe = async function (scope, context) {
    const { task, user, workdir } = this.plan;
    const settings = { Cmd: ['bash', '-c', surveyOf(hosts)], User: user, WorkingDir: workdir };
    // A separate verifier is launched after the agent's containers.
    surveys[basename(task.folder)] ??= {
      survey: await text(stdoutOf(await this.sandbox.main.exec(settings, context.signal))),
      isIdle: this.isIdle(),
      isAlone: task.services.length === 1,
    };
    return observe.call(this, scope, context);
  };
  try {
    const { images } = await auditTasks(tasks);
    for (const { id, gaps } of images) surveys[id] ??= { survey: JSON.stringify(gaps) };
    return surveys;
  } finally {
    Launch.prototype.observe = observe;
  }
}

export async function ourProofs(tasks) {
  const { images } = await auditTasks(tasks, { prove: true });
  return Object.fromEntries(images.map(({ id, proof, gaps }) => [id, { steps: proof.steps, gaps }]));
}

/** The lines that only one of two surveys has. */
export function differences(...surveys) {
  const [ours, theirs] = surveys.map((survey) => {
    if (!/^end$/m.test(survey)) throw new Error(`A survey did not run to its end: ${survey}`);
    return new Set(survey.split('\n'));
  });
  const only = (side, own, other) => [...own].filter((line) => !other.has(line)).map((line) => `${side}: ${line}`);
  return [...only('ours', ours, theirs), ...only('theirs', theirs, ours)];
}
