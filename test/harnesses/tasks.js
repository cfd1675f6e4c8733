// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are Compose's variables
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../../scripts/lib/samples.mjs';
import { benchmarkWith, FROM, under } from '../support/tasks.js';

export const BASE = 'cleanroom-sample/base';
export const IDLE = { image: BASE, command: ['sleep', '600'], stop_signal: 'SIGKILL' };
export const AS_AGENT = '[agent]\nuser = "agent"\n';

export const script = (commands) => `#!/bin/bash\n${commands}\n`;
export const rewarding = (condition) =>
  script(`if ${condition}; then echo 1; else echo 0; fi > /logs/verifier/reward.txt`);

/** The files of a step, or of a task that has just one. */
export const step = (solution = 'touch done', passesIf = '[ -e done ]') => ({
  'instruction.md': 'Do the work.',
  'solution/solve.sh': script(solution),
  'tests/test.sh': rewarding(passesIf),
});

export const harborTask = (toml, files) => ({
  'task.toml': toml,
  'environment/Dockerfile': FROM,
  ...(!toml.includes('[[steps]]') && step()),
  ...files,
});

export const compose = (services, rest) => ({ 'environment/docker-compose.yaml': { services, ...rest } });

/** Its tests print what pytest would. `client` adds to the service that the harness's template has. */
export const terminalTask = ({ solution = 'touch done', passesIf = '[ -e done ]', yaml = '', ...stack } = {}) => ({
  // The oracle finds a solution by its instruction.
  'task.yaml': `instruction: Do work ${Math.random()}\nauthor_email: dev@example.com\ndifficulty: easy\ndisable_asciinema: true\n${yaml}`,
  Dockerfile: FROM,
  'solution.sh': script(solution),
  'run-tests.sh': script(
    `echo '=== short test summary info ==='\nif ${passesIf}; then echo PASSED t.py::t; else echo FAILED t.py::t; fi`,
  ),
  'tests/test_outputs.py': '',
  'docker-compose.yaml': {
    volumes: stack.volumes,
    services: {
      client: {
        build: { dockerfile: 'Dockerfile' },
        image: '${T_BENCH_TASK_DOCKER_CLIENT_IMAGE_NAME}',
        container_name: '${T_BENCH_TASK_DOCKER_CLIENT_CONTAINER_NAME}',
        command: ['sh', '-c', 'sleep infinity'],
        environment: ['TEST_DIR=${T_BENCH_TEST_DIR}'],
        ...stack.client,
        volumes: [
          '${T_BENCH_TASK_LOGS_PATH}:${T_BENCH_CONTAINER_LOGS_PATH}',
          '${T_BENCH_TASK_AGENT_LOGS_PATH}:${T_BENCH_CONTAINER_AGENT_LOGS_PATH}',
          ...(stack.client?.volumes ?? []),
        ],
      },
      ...stack.services,
    },
  },
  ...stack.files,
});

/** A new folder with these tasks, and with the samples of these names. */
export function folderOf(tasks, samples = []) {
  const folder = benchmarkWith(...Object.entries(tasks).map(([name, files]) => under(name, files)));
  for (const name of samples) cpSync(join(ROOT, 'tasks', name), join(folder, name), { recursive: true });
  return folder;
}
