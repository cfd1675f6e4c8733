// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are Compose's variables
import { beforeAll, describe, expect, test } from 'vitest';
import { SAMPLE_TASKS } from '../../scripts/lib/samples.mjs';
import { FROM, under } from '../support/tasks.js';
import { differences, harbor, ourSurveys, terminalBench } from './harnesses.js';
import { AS_AGENT, BASE, compose, folderOf, harborTask, IDLE, script, step, terminalTask } from './tasks.js';

const HOSTS = ['localhost', 'main', 'client', 'depot', 'db', 'db.internal', 'linked', 'far', 'extra.test', 'box'];
const PREBUILT = `[environment]\ndocker_image = "${BASE}"\n`;
const UPLOADED = {
  'environment/Dockerfile': undefined,
  'environment/a.txt': 'a',
  'environment/.hidden': 'h',
  'environment/data/b.sh': 'b',
};
const VARIABLES = `[environment.env]
PLAIN = "a b"
DEFAULT = "\${NOT_SET:-fallback}"
DOLLAR = "a$$b $PLAIN \${PLAIN}c"
`;
/** The audit does not take this for a container that only idles. */
const BUSY = { command: ['sh', '-c', 'true; exec sleep 600'] };
const seeding = (volumes) => ({ image: BASE, volumes, command: ['sh', '-c', 'echo seeded > /out/seed'] });
const afterSeed = { depends_on: { seed: { condition: 'service_completed_successfully' } } };

const HARBOR_TASKS = {
  uploaded: harborTask(AS_AGENT + PREBUILT, UPLOADED),
  'uploaded-to-workdir': harborTask(`${PREBUILT}workdir = "/srv/new"`, UPLOADED),
  'prebuilt-beside-dockerfile': harborTask(PREBUILT, { 'environment/Dockerfile': `${FROM}ENV BUILT=1` }),
  workdir: harborTask('[environment]\nworkdir = "/home/agent"', { 'environment/Dockerfile': `${FROM}USER agent` }),
  variables: harborTask(VARIABLES),
  'variables-and-compose': harborTask(`[environment]\ncpus = 1\nmemory_mb = 512\n${VARIABLES}`, {
    ...compose({
      main: {
        env_file: 'vars.env',
        environment: { PLAIN: 'lost', OWN: '$PLAIN $$ $DOTTED', GIVEN: '${TEST_DIR:-none} $CPUS $MEMORY' },
      },
    }),
    'environment/.env': 'DOTTED=dot',
    'environment/vars.env': 'FILED="f $DOTTED"',
  }),
  entrypoint: harborTask(
    `[agent]\nuser = 1000\n[environment]\nworkdir = "/tmp"\n[environment.healthcheck]
command = "test -e /ready && id -u > checked"\ninterval_sec = 1\nretries = 30`,
    {
      'environment/Dockerfile': `${FROM}COPY start /\nENTRYPOINT ["bash", "/start"]`,
      'environment/start': script('export OWN=1; sleep 3; echo "$PWD $(id -u) $*" > /ready; exec "$@"'),
    },
  ),
  'compose-user': harborTask('', compose({ main: { user: 'agent', working_dir: '/srv/made', hostname: 'box' } })),
  networks: harborTask(
    '',
    compose(
      {
        main: { extra_hosts: ['extra.test:127.0.0.9'], links: ['db:linked'] },
        db: { ...IDLE, hostname: 'box', networks: { default: { aliases: ['db.internal'] }, back: {} } },
        far: { ...IDLE, networks: ['back'] },
      },
      { networks: { back: {} } },
    ),
  ),
  'own-names': harborTask(
    '',
    compose({ main: { ...BUSY, extra_hosts: { 'extra.test': '127.0.0.9' }, hostname: 'box' } }),
  ),
  volumes: harborTask(AS_AGENT, {
    ...compose(
      {
        main: { ...afterSeed, volumes: ['work:/work', 'home:/home/agent', '/anonymous'], volumes_from: ['db'] },
        seed: seeding(['work:/out']),
        db: { ...IDLE, volumes: ['./data:/lent', 'kept:/kept'] },
      },
      { volumes: { work: {}, home: {}, kept: {} } },
    ),
    'environment/data/rows': 'rows',
  }),
  mounts: harborTask('', {
    ...compose(
      {
        main: {
          volumes: ['./data:/app/hidden:ro', './data/rows:/srv/deep/rows', '../tests:/ref', './missing:/missing'],
          tmpfs: ['/scratch', '/app/covered', '/private:mode=700,uid=1000'],
          configs: ['filed', { source: 'inline', target: '/etc/inline', mode: 0o440, uid: '1000' }],
          secrets: ['key', { source: 'key', target: 'renamed' }],
        },
      },
      {
        configs: { filed: { file: 'data/rows' }, inline: { content: 'inline' } },
        secrets: { key: { file: 'data/rows' } },
      },
    ),
    'environment/Dockerfile': `${FROM}COPY Dockerfile hidden/\nCOPY Dockerfile covered/`,
    'environment/data/rows': 'rows',
  }),
  steps: harborTask(
    `${AS_AGENT}[environment]\nworkdir = "/workspace"
[[steps]]\nname = "one"\nhealthcheck = { command = "id -u > /tmp/checked" }\n[[steps]]\nname = "later"`,
    {
      ...under('steps/one', {
        ...step(),
        'workdir/draft': 'draft',
        'workdir/in/kept': 'kept',
        'workdir/setup.sh': 'echo "$PWD $(id -u)" > made; rm -f draft',
      }),
      ...under('steps/later', { ...step(), 'workdir/later.txt': 'later' }),
    },
  ),
};

const TERMINAL_TASKS = {
  plain: terminalTask(),
  'non-root': terminalTask({ client: BUSY, files: { Dockerfile: `${FROM}USER agent\nWORKDIR /workspace` } }),
  'side-car': terminalTask({
    client: { ...afterSeed, volumes: ['work:/work'], working_dir: '/work' },
    services: { seed: seeding(['work:/out']), db: { ...IDLE, container_name: 'db.internal' } },
    volumes: { work: {} },
  }),
};

/** The lines that may differ, each with its reason, and the tasks in which they may if not in all. */
const EXPECTED = [
  [/^\w+: (variable HOSTNAME=|bytes \/etc\/(hostname|hosts) )/, "a container's name and address are new each time"],
  [/^\w+: bytes \/etc\/resolv.conf /, 'the probes have no way out'],
  [
    /^theirs: file \/(logs(\/\w+)?|agent-logs) d/,
    'a container that only idles gets no log folders',
    ({ isIdle }) => isIdle,
  ],
  [
    /^theirs: host |^\w+: file \/etc\/(hosts|hostname|resolv.conf) /,
    'if it is also alone, it gets no network at all',
    ({ isIdle, isAlone }) => isIdle && isAlone,
  ],
];
const inTask = (wanted) => (task) => task.name === wanted;
const OF_HARBOR = [
  [/^\w+: file \/(private|app\/covered) /, "a tmpfs is root's and open to all, whatever it covers", inTask('mounts')],
];
const OF_TERMINAL_BENCH = [
  [/^\w+: variable (TMUX|TERM|SHELL=|SHLVL=)/, "the agent's shell is in tmux"],
  [/^theirs: \w+ \/(tmp\/(tmux-|get-asciinema-timestamp.sh |survey.sh )|logs\/agent.log )/, "the harness's own files"],
  [/^\w+: file \/(agent-)?logs d/, 'its log folders belong to whoever runs it, and ours are open to all'],
];

describe.each([
  ['Harbor', harbor, HARBOR_TASKS, SAMPLE_TASKS.map(({ name }) => name), OF_HARBOR],
  ['Terminal-Bench', terminalBench, TERMINAL_TASKS, [], OF_TERMINAL_BENCH],
])('the probes see what the agent of %s does', (_, harness, tasks, samples, expected) => {
  let ours;
  let theirs;
  beforeAll(async () => {
    // Each has its own copy, since the harness's mounts write to the task's folder.
    ours = await ourSurveys(folderOf(tasks, samples), HOSTS);
    theirs = await harness.surveys(folderOf(tasks, samples), HOSTS);
  });

  test.each([...samples, ...Object.keys(tasks)])('%s', (name) => {
    const task = { name, ...ours[name] };
    const rules = [...EXPECTED, ...expected].filter(([, , applies]) => applies?.(task) ?? true);
    const isExpected = (line) => rules.some(([pattern]) => pattern.test(line));
    expect(differences(task.survey, theirs[name]).filter((line) => !isExpected(line))).toEqual([]);
  });
});
