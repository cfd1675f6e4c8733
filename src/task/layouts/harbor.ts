import { readdirSync, realpathSync } from 'node:fs';
import { basename, join } from 'node:path';
import * as z from 'zod';
import { UsageError } from '../../util/errors.js';
import { benchmarkOf, isInFolder } from '../../util/host-paths.js';
import { describeIssues } from '../../util/json-file.js';
import { readTextFile } from '../../util/text-file.js';
import { HARNESS_LOGS, leftOutGap } from '../compose/mounts.js';
import { type ComposeHarness, readCompose } from '../compose/service.js';
import type { TaskStep } from '../task.js';
import { environmentOf, HarborRun } from './harbor-run.js';
import {
  existing,
  isFolder,
  type Layout,
  plainBuild,
  SLEEP,
  stepIn,
  type TaskFacts,
  TERMINAL_ANSWERS,
} from './layout.js';

const OWN_IMAGE = 'harbor-main';

const scalar = z.union([z.string(), z.number(), z.boolean()]).transform(String);
const agent = z.object({ user: scalar.optional() }).optional();
const taskSchema = z.object({
  agent,
  environment: z
    .object({ docker_image: z.string(), workdir: z.string(), env: z.record(z.string(), scalar) })
    .partial()
    .default({}),
  steps: z.array(z.object({ agent, name: scalar.optional() })).default([]),
});

const harnessFor = (context: string): ComposeHarness => ({
  variables: {
    CONTEXT_DIR: context,
    MAIN_IMAGE_NAME: OWN_IMAGE,
    TEST_DIR: '/tests',
    HOST_VERIFIER_LOGS_PATH: HARNESS_LOGS,
    HOST_AGENT_LOGS_PATH: HARNESS_LOGS,
    HOST_ARTIFACTS_PATH: HARNESS_LOGS,
    ENV_VERIFIER_LOGS_PATH: '/logs/verifier',
    ENV_AGENT_LOGS_PATH: '/logs/agent',
    ENV_ARTIFACTS_PATH: '/logs/artifacts',
  },
  agentOf: () => 'main',
  // Harbor lays the task's file over one of its own, which has the service.
  needsAgent: false,
});

/** Steps may run as different users. The image is judged for the one who is likely to read most. */
function agentUser({ agent, steps }: z.infer<typeof taskSchema>): { user?: string; leftOut: string[] } {
  const users = [...new Set(steps.length > 0 ? steps.map((step) => step.agent?.user ?? agent?.user) : [agent?.user])];
  const user =
    users.find((each) => each === 'root' || each === '0') ?? (users.includes(undefined) ? undefined : users[0]);
  return { user, leftOut: users.filter((each) => each && each !== user).map((each) => `the user ${each} of a step`) };
}

function stepsIn(folder: string): string[] {
  const steps = join(folder, 'steps');
  return (isFolder(steps) ? readdirSync(steps).sort() : []).map((name) => `steps/${name}`);
}

/** A step has the task's own `tests/` too. The task's file gives the order. */
function readSteps(
  folder: string,
  steps: string[],
  order: (string | undefined)[],
  run: HarborRun,
): Promise<TaskStep[]> {
  const listed = order.map((name) => `steps/${name}`).filter((step) => steps.includes(step));
  const folders = [...new Set([...listed, ...steps])].map((step) => join(folder, step)).filter(isFolder);
  return Promise.all(
    (folders.length > 0 ? folders : [folder]).map(async (own) => {
      const [file] = existing(own, 'instruction.md').filter((path) => isInFolder(path, benchmarkOf(folder)));
      const step = stepIn([...new Set([folder, own])], file ? await readTextFile(file) : '');
      return { ...step, ...run.ofStep(own === folder ? undefined : basename(own)) };
    }),
  );
}

/** Each step's `workdir/`, which Harbor uploads into the work folder before the agent starts on that step. */
function uploadsOf(folder: string, steps: string[]): Required<Pick<TaskFacts, 'mounts' | 'leftOut' | 'gaps'>> {
  const names = steps.map((step) => `${step}/workdir`).filter((name) => isFolder(join(folder, name)));
  const own = names.filter((name) => isInFolder(join(folder, name), folder));
  const scripts = own.filter((name) => existing(join(folder, name), 'setup.sh').length > 0);
  const outside = names.filter((name) => !own.includes(name)).map((name) => `the upload ${name}`);
  return {
    gaps: outside.map(leftOutGap),
    mounts: own.map((name) => ({ source: realpathSync(join(folder, name)), name, target: '.', kind: 'upload' })),
    leftOut: [...outside, ...scripts.map((name) => `running ${name}/setup.sh`)],
  };
}

export const harbor: Layout = {
  name: 'harbor',
  taskFiles: ['task.toml'],
  hasAnswers: true,
  // Harbor has no key `image`: a file with one and nothing of Harbor's beside it is a row of the user's own.
  fits: ({ folder, record }) => !('image' in record) || existing(folder, 'instruction.md', 'environment').length > 0,
  async read({ folder, taskFile, record }) {
    const { data: task, error } = taskSchema.safeParse(record);
    if (!task) throw new UsageError(describeIssues(error.issues, () => taskFile));
    const context = join(folder, 'environment');
    // A file of any other name there is a prop of the task.
    const [file] = existing(context, 'docker-compose.yaml');
    const service: TaskFacts = file ? await readCompose(file, folder, harnessFor(context)) : { settings: {} };
    const steps = stepsIn(folder);
    const uploads = uploadsOf(folder, steps);
    const [variables, agent] = [environmentOf(task.environment.env ?? {}), agentUser(task)];
    const run = new HarborRun(record);
    const workdir = task.environment.workdir || service.settings.workdir;
    return {
      ...service,
      image: task.environment.docker_image || (service.image === OWN_IMAGE ? undefined : service.image),
      settings: {
        ...service.settings,
        command: service.settings.command ?? SLEEP,
        user: agent.user ?? service.settings.user,
        workdir,
        startWorkdir: workdir,
        env: { ...service.settings.env, ...variables.env },
        answers: ['.', ...steps].flatMap((step) => existing(join(folder, step), ...TERMINAL_ANSWERS)),
      },
      build: service.build ?? plainBuild(folder, context),
      terminal: {
        harness: 'harbor',
        ...run.ofTask(),
        steps: await readSteps(
          folder,
          steps,
          task.steps.map(({ name }) => name),
          run,
        ),
      },
      mounts: [...(service.mounts ?? []), ...uploads.mounts],
      gaps: [...(service.gaps ?? []), ...uploads.gaps],
      leftOut: [...(service.leftOut ?? []), ...variables.leftOut, ...agent.leftOut, ...uploads.leftOut],
    };
  },
};
