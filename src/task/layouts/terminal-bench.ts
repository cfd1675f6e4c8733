import { HARNESS_LOGS } from '../compose/mounts.js';
import { type ComposeHarness, readCompose } from '../compose/service.js';
import type { TaskStep } from '../task.js';
import {
  existing,
  type Layout,
  millisecondsOf,
  plainBuild,
  SLEEP,
  stepIn,
  type TaskFacts,
  TERMINAL_ANSWERS,
} from './layout.js';

const OWN_IMAGE = 'terminal-bench-client';

const HARNESS: ComposeHarness = {
  variables: {
    T_BENCH_TASK_DOCKER_CLIENT_IMAGE_NAME: OWN_IMAGE,
    T_BENCH_TASK_DOCKER_CLIENT_CONTAINER_NAME: 'client',
    T_BENCH_TASK_DOCKER_NAME_PREFIX: 'tb',
    T_BENCH_TEST_DIR: '/tests',
    T_BENCH_TASK_LOGS_PATH: HARNESS_LOGS,
    T_BENCH_TASK_AGENT_LOGS_PATH: HARNESS_LOGS,
    T_BENCH_CONTAINER_LOGS_PATH: '/logs',
    T_BENCH_CONTAINER_AGENT_LOGS_PATH: '/agent-logs',
  },
  // The harness finds the agent's container by its name, whatever the service is called.
  agentOf: (services) =>
    Object.keys(services).find((name) => /CLIENT_CONTAINER_NAME/.test(String(services[name]?.container_name))) ??
    'client',
  needsAgent: true,
};

/** Early tasks have a list of `descriptions` in place of one instruction. */
function instructionOf({ instruction, descriptions }: Record<string, unknown>): string {
  const texts = [instruction, ...(Array.isArray(descriptions) ? descriptions.map((each) => each?.description) : [])];
  return texts.filter((text) => typeof text === 'string').join('\n');
}

/** The defaults are the harness's. It runs the tests as root, unless they share the agent's shell. */
function phasesOf(record: Record<string, unknown>): Pick<TaskStep, 'solving' | 'testing'> {
  const sharesShell = /^(true|yes|on)$/i.test(String(record.run_tests_in_same_shell));
  return {
    solving: { timeout: millisecondsOf(record.max_agent_timeout_sec) ?? 360_000 },
    testing: { timeout: millisecondsOf(record.max_test_timeout_sec) ?? 60_000, user: sharesShell ? undefined : 'root' },
  };
}

export const terminalBench: Layout = {
  name: 'terminal-bench',
  taskFiles: ['task.yaml', 'task.yml'],
  hasAnswers: true,
  fits: ({ folder, record }) =>
    'instruction' in record ||
    'descriptions' in record ||
    existing(folder, 'run-tests.sh', 'solution.sh', 'solution.yaml').length > 0,
  async read({ folder, record }) {
    const terminal: TaskFacts['terminal'] = {
      harness: 'terminal-bench',
      steps: [{ ...stepIn([folder], instructionOf(record)), ...phasesOf(record) }],
      parser: String(record.parser_name || 'pytest'),
    };
    const answers = existing(folder, ...TERMINAL_ANSWERS);
    const [file] = existing(folder, 'docker-compose.yaml', 'docker-compose.yml');
    if (!file)
      return {
        settings: { answers, command: SLEEP, env: { TEST_DIR: '/tests' } },
        build: plainBuild(folder, folder),
        terminal,
      };
    const service = await readCompose(file, folder, HARNESS);
    const image = service.image === OWN_IMAGE ? undefined : service.image;
    return {
      ...service,
      image,
      terminal,
      settings: { ...service.settings, answers },
      build: service.build ?? (image ? undefined : plainBuild(folder, folder)),
    };
  },
};
