// Times `--build --prove` on 30 tasks beside `harbor run --agent oracle`, which builds each task and runs its solution
// and its tests once. Both work on four tasks at once, their default, and start from an empty build cache. Then it
// times a second run on the unchanged tasks, beside one that only builds and probes them.
//
// It starts a current Docker of its own, since Harbor needs buildx and makes networks. TASKS names a folder of Harbor
// tasks that build offline on the base below. Without it the tasks are generated: half ask for a report, and half for
// the repair of a program.
import { spawn } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { CurrentDocker } from '../scripts/lib/current-docker.mjs';
import { composeProgram, harborFolder } from '../scripts/lib/harnesses.mjs';
import { which } from '../scripts/lib/host-tools.mjs';
import { audit, IS_ROOT, newFolder, seconds, skipped, timed, verdict } from './measure.mjs';
import { debianTar } from './parts.mjs';

const BASE = 'cleanroom-bench/python';
const PACKAGES = 'python3,python-is-python3,python3-pytest,python3-numpy,python3-pandas,gcc,libc6-dev,git,openssl,jq';
const TEST_SCRIPT = `#!/bin/bash
pytest -rA /tests/test_outputs.py
echo $(($? == 0)) > /logs/verifier/reward.txt\n`;

function reportTask(seed) {
  const rows = Array.from({ length: 200 }, (_, at) => [`depot-${at % 7}`, (at * (seed + 13)) % 97]);
  const total = rows.reduce((sum, [, weight]) => sum + weight, 0);
  return {
    'instruction.md': 'Sum the weights in /app/parcels.csv. Write /app/report.json, such as `{"total": 12}`.\n',
    'environment/app/parcels.csv': `depot,weight\n${rows.join('\n')}\n`,
    'environment/app/depots.json': JSON.stringify(rows.slice(0, 7).map(([depot]) => depot)),
    'solution/solve.sh': `#!/bin/bash\npython - <<'END'\nimport csv, json
total = sum(int(row["weight"]) for row in csv.DictReader(open("/app/parcels.csv")))
json.dump({"total": total}, open("/app/report.json", "w"))\nEND\n`,
    'tests/test_outputs.py': `import json\ndef test_total():
    assert json.load(open("/app/report.json"))["total"] == ${total}\n`,
  };
}

function repairTask(seed) {
  const program = (sign) => `def postage(weight):\n    return ${seed + 100} ${sign} 3 * weight\n`;
  return {
    'instruction.md': 'The postage in /app/postage.py falls with the weight. Make it rise.\n',
    'environment/app/postage.py': program('-'),
    'solution/solve.sh': `#!/bin/bash\ncat > /app/postage.py <<'END'\n${program('+')}END\n`,
    'tests/test_outputs.py': `import sys\nsys.path.append("/app")\nfrom postage import postage
def test_postage():\n    assert postage(10) == ${seed + 130}\n`,
  };
}

function generatedTasks(count) {
  const root = newFolder();
  for (let at = 0; at < count; at++) {
    const files = {
      'task.toml': 'version = "1.0"\n',
      'environment/Dockerfile': `FROM ${BASE}\nWORKDIR /app\nCOPY app/ .\n`,
      'tests/test.sh': TEST_SCRIPT,
      ...(at % 2 === 0 ? reportTask(at) : repairTask(at)),
    };
    for (const [name, content] of Object.entries(files)) {
      mkdirSync(dirname(join(root, `task-${at}`, name)), { recursive: true });
      writeFileSync(join(root, `task-${at}`, name), content, { mode: name.endsWith('.sh') ? 0o755 : 0o644 });
    }
  }
  return root;
}

/** With no network and no telemetry. Each solution has to earn its reward. */
async function oracle(tasks, { host, buildx }) {
  const HOME = newFolder();
  const plugins = join(HOME, '.docker/cli-plugins');
  mkdirSync(plugins, { recursive: true });
  symlinkSync(composeProgram(), join(plugins, 'docker-compose'));
  symlinkSync(buildx, join(plugins, 'docker-buildx'));
  const args = [
    'run',
    '--path',
    tasks,
    '--agent',
    'oracle',
    '--jobs-dir',
    HOME,
    '--job-name',
    'job',
    '--quiet',
    '--yes',
  ];
  const run = await timed('unshare', ['--net', join(harborFolder(), 'bin/harbor'), ...args], [0], {
    ...{ DOCKER_HOST: host, HOME, DOCKER_CONFIG: dirname(plugins) },
    ...{ HARBOR_TELEMETRY: '0', LITELLM_LOCAL_MODEL_COST_MAP: 'True' },
  });
  for (const trial of readdirSync(join(HOME, 'job')).filter((name) => name.includes('__')))
    if (Number(readFileSync(join(HOME, 'job', trial, 'verifier/reward.txt'), 'utf8')) !== 1)
      throw new Error(`Harbor gave ${trial} no reward`);
  return run;
}

async function auditCountingContainers(args, options) {
  const filter = ['--filter', 'type=container', '--filter', 'event=create'];
  const watcher = spawn('docker', ['--host', options.env.DOCKER_HOST, 'events', ...filter]);
  const events = text(watcher.stdout);
  const run = await audit(args, options).finally(() => watcher.kill());
  return { ...run, containers: (await events).split('\n').length - 1 };
}

const shown = (run) => `${seconds(run)} for ${run.containers} containers`;

async function compare(tasks, engine) {
  const env = { DOCKER_HOST: engine.host };
  const docker = (...args) => timed('docker', args, [0], env);
  await docker('import', debianTar('python', PACKAGES), BASE);
  const theirs = await oracle(tasks, engine);
  await docker('builder', 'prune', '--all', '--force');
  const options = { cache: newFolder(), codes: [0, 1], env };
  const run = (...flags) => auditCountingContainers([tasks, '--build', '--task-network', 'none', ...flags], options);
  const [cold, again, probes] = [await run('--prove'), await run('--prove'), await run()];
  const what = `--build --prove on ${cold.report.images.length} tasks`;
  verdict(what, `${shown(cold)}, Harbor ${seconds(theirs)}`, cold.seconds <= theirs.seconds);
  const figure = `${shown(again)}, without --prove ${shown(probes)}`;
  verdict('the same, unchanged', figure, again.containers === probes.containers);
}

export default async function prove() {
  if (!IS_ROOT || !which('micromamba')) return skipped('beside Harbor', 'it needs root and micromamba');
  const { PATH } = process.env;
  const engine = await new CurrentDocker({ hasOwnNetwork: true }).start();
  await compare(process.env.TASKS ?? generatedTasks(30), engine).finally(() => engine.destroy());
  process.env.PATH = PATH;
}
