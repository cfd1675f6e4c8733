import { HARNESS_LOGS } from '../compose/mounts.js';
import type { Stack, StackInput } from '../compose/stack.js';
import { readStack } from '../compose/stack.js';
import type { TaskStep } from '../task.js';
import {
  BUILT_BY_HARNESS,
  existing,
  isNamedImage,
  type Layout,
  millisecondsOf,
  SLEEP,
  SOLUTIONS,
  serviceBuiltFrom,
  settingsOfAgent,
  TERMINAL_ANSWERS,
  TESTS,
} from './layout.js';

const VARIABLES = {
  T_BENCH_TASK_DOCKER_CLIENT_IMAGE_NAME: BUILT_BY_HARNESS,
  T_BENCH_TASK_DOCKER_CLIENT_CONTAINER_NAME: 'terminal-bench-client',
  T_BENCH_TASK_DOCKER_NAME_PREFIX: `${BUILT_BY_HARNESS}-tb`,
  T_BENCH_TEST_DIR: '/tests',
  T_BENCH_TASK_LOGS_PATH: `${HARNESS_LOGS}/sessions`,
  T_BENCH_TASK_AGENT_LOGS_PATH: `${HARNESS_LOGS}/agent`,
  T_BENCH_CONTAINER_LOGS_PATH: '/logs',
  T_BENCH_CONTAINER_AGENT_LOGS_PATH: '/agent-logs',
};

/** The harness finds the agent's container by its name, whatever the service is called. */
const agentOf: StackInput['agentOf'] = (services) =>
  Object.keys(services).find(
    (name) => services[name]?.container_name === VARIABLES.T_BENCH_TASK_DOCKER_CLIENT_CONTAINER_NAME,
  ) ?? 'client';

async function readServices(root: string): Promise<Pick<Stack, 'services'> & Partial<Stack>> {
  const [file] = existing(root, 'docker-compose.yaml', 'docker-compose.yml');
  const plain = serviceBuiltFrom(root);
  if (!file) return { services: [{ ...plain, name: 'client', command: SLEEP, env: { TEST_DIR: '/tests' } }] };
  const stack = await readStack({ file, root, documents: [file], variables: VARIABLES, agentOf });
  const [agent] = stack.services;
  if (!isNamedImage(agent.image)) agent.recipe ??= plain.recipe;
  return stack;
}

/** Early tasks have a list of `descriptions` in place of one instruction. */
function instructionOf({ instruction, descriptions }: Record<string, unknown>): string {
  const texts = [instruction, ...(Array.isArray(descriptions) ? descriptions.map((each) => each?.description) : [])];
  return texts.filter((text) => typeof text === 'string').join('\n');
}

/** The defaults are the harness's. It runs the tests as root, unless they share the agent's shell. */
function phasesOf(record: Record<string, unknown>): Pick<TaskStep, 'solving' | 'testing'> {
  const sharesShell = /^(true|yes|on)$/i.test(String(record.run_tests_in_same_shell));
  // tmux sets it, and `clear` and `tput` fail without it. Every terminfo has this one.
  const env = { TERM: 'screen' };
  return {
    solving: { timeout: millisecondsOf(record.max_agent_timeout_sec) ?? 360_000, env },
    testing: {
      timeout: millisecondsOf(record.max_test_timeout_sec) ?? 60_000,
      user: sharesShell ? undefined : 'root',
      env,
    },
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
    const stack = await readServices(folder);
    const step: TaskStep = {
      instruction: instructionOf(record),
      solution: existing(folder, ...SOLUTIONS),
      tests: existing(folder, ...TESTS),
      uploads: [],
      collect: [],
      ...phasesOf(record),
    };
    return {
      ...stack,
      settings: { ...settingsOfAgent(stack.services[0]), answers: existing(folder, ...TERMINAL_ANSWERS) },
      harness: {
        solutionFolder: '/oracle',
        runner: 'run-tests.sh',
        isInTerminal: true,
        grading: { kind: 'output', parser: String(record.parser_name || 'pytest') },
      },
      steps: [step],
    };
  },
};
