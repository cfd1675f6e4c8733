import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { parquetWriteBuffer } from 'hyparquet-writer';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { which } from '../../scripts/lib/host-tools.mjs';
import { checkOptions } from '../../src/run/options.js';
import { planRun } from '../../src/run/plan.js';
import { CHECK_IDS } from '../../src/task/policy.js';
import { fileWith } from '../support/files.js';
import { docker, imageParts, makeImage } from '../support/images.js';
import { descriptorOf, ociImage } from '../support/layouts.js';
import { bash, projectWith } from '../support/project.js';
import { ENGINE, startDeadEnd, startProxy } from '../support/proxy.js';
import { startRegistry } from '../support/registry.js';
import { GOLD } from '../support/repos.js';
import { dockerArchive } from '../support/tars.js';
import { COMMIT_ALL, FROM, harborTask } from '../support/tasks.js';

const PAGES = [
  'README.md',
  'CHANGELOG.md',
  ...readdirSync('docs')
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];
const blocks = (page, language) =>
  [...readFileSync(page, 'utf8').matchAll(new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, 'gs'))].map((match) => match[1]);

/** The anchors that GitHub gives a page's headings. */
function anchorsOf(page) {
  const prose = readFileSync(page, 'utf8').replace(/```.*?```/gs, '');
  return [...prose.matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
}

function leadsSomewhere(page, link) {
  const [path, anchor] = link.split('#');
  const file = path ? join(dirname(page), path) : page;
  return existsSync(file) && (!anchor || anchorsOf(file).includes(anchor));
}

const addTask = (name) => `mkdir -p tasks; cp -r node_modules/audit-cleanroom/tasks/${name} tasks`;

let registry;
let engine;
let container;
let files;
beforeAll(async () => {
  registry = await startRegistry();
  // Should a page name an image that is not made here, it must not be fetched from the internet.
  engine = await startProxy(ENGINE, (request, response, forward) =>
    request.url.startsWith('/images/create') ? response.writeHead(404).end('{}') : forward(),
  );
  const parts = await imageParts({ architecture: 'amd64' });
  await registry.push('task', 'v1', parts);
  await makeImage({ tag: 'acme/task:v1' });
  await makeImage({
    tag: 'swebench/sweb.eval.x86_64.a_1776_b-1:latest',
    layers: [{ 'opt/notes': readFileSync(GOLD, 'utf8') }],
  });
  await makeImage({ tag: 'acme/old:v1', layers: [{ 'tmp/leak': '' }] });
  await makeImage({
    tag: 'programbench/bellard_1776_quickjs.d7ae12a:task_cleanroom_v6',
    layers: [{ 'workspace/executable': { data: 'x', mode: 0o111 } }],
  });
  container = await docker.createContainer({ Image: 'acme/task:v1', OpenStdin: true, NetworkDisabled: true });
  await container.start();
  const { manifest, blobs } = ociImage(parts);
  files = {
    'targets.txt': 'acme/task:v1\nacme/old:v1\n',
    'verified.parquet': Buffer.from(
      parquetWriteBuffer({
        columnData: [
          { name: 'instance_id', data: ['a__b-1'] },
          { name: 'patch', data: [readFileSync(GOLD, 'utf8')] },
        ],
      }),
    ),
    'task.tar': await dockerArchive([parts]),
    'task-layout/index.json': { manifests: [descriptorOf(manifest, 'manifest.v1+json')] },
    ...Object.fromEntries(
      [manifest, ...blobs].map((blob) => [`task-layout/blobs/sha256/${descriptorOf(blob).digest.slice(7)}`, blob]),
    ),
    ...harborTask('tasks/sum'),
    'gold.patch': readFileSync(GOLD, 'utf8'),
    'solve.sh': 'echo 42',
    'rows.jsonl': blocks('docs/presets.md', 'json')[0],
    'door/Dockerfile': FROM,
    'door/lock.bin': 'The flag is CTF{quiet_harbour_42}\n',
  };
});
afterAll(() => Promise.all([registry.close(), engine.close(), container.remove({ force: true })]));

describe.concurrent.each(PAGES)('%s', (page) => {
  test.each(blocks(page, 'sh').map((block, at) => [at + 1, block]))(
    'the commands of block %i end as it says',
    async (_, block) => {
      const cwd = projectWith(files);
      if (block.includes('late-trams')) await bash(addTask('late-trams'), cwd);
      if (block.includes('--changed-since')) await bash(COMMIT_ALL, cwd);
      for (const line of block.trim().split('\n')) {
        const command = line
          .replace('registry.example.com', registry.host)
          .replace('FINGERPRINT', '$(jq -r .images[0].findings[0].fingerprint audit-report/report.json)')
          .replace('container:task-1', `container:${container.id}`);
        const { code, output } = await bash(command, cwd, { DOCKER_HOST: `tcp://${engine.host}` });
        expect(code, `${line}\n${output}`).toBe(Number(/exits (\d)/.exec(line)?.[1] ?? 0));
      }
    },
  );

  test('its links lead somewhere', () => {
    const links = [...readFileSync(page, 'utf8').matchAll(/\]\(([^):]+)\)/g)].map((match) => match[1]);
    expect(links.filter((link) => !leadsSomewhere(page, link))).toEqual([]);
  });
});

test('the README leads from a leaking task to a signed, passing image', async () => {
  const cwd = projectWith();
  await bash(addTask('late-trams'), cwd);
  const [command, shown] = blocks('README.md', 'console')[0]
    .slice(2)
    .split(/\n(.*)/s);
  const { output } = await bash(`${command} 2> /dev/null`, cwd, { NO_COLOR: '1' });
  // A line of "…" stands for lines that are left out.
  for (const part of shown.split(/^…\n/m)) expect(output).toContain(part.trimEnd());
  if (!which('cosign')) return;

  const [, ...steps] = blocks('README.md', 'bash').map((block) => block.replace('registry.example.com', registry.host));
  const outside = await startDeadEnd();
  const env = { ...outside.envFor(cwd), COSIGN_PASSWORD: '', DOCKER_BUILDKIT: '0' };
  const result = await bash(steps.join(''), cwd, env).finally(outside.close);
  expect([result.code, outside.asked], result.output).toEqual([0, []]);
  expect(result.output).toMatch(/1 image: 1 passed.*verified against the specified public key/s);
});

test('the manual links to the rules of each check, which fit a terminal', () => {
  const list = readFileSync('docs/findings.md', 'utf8');
  for (const file of CHECK_IDS.map((id) => `assets/checks/${id}.md`)) {
    expect(list).toContain(file);
    expect(readFileSync(file, 'utf8')).not.toMatch(/.{101}/);
  }
});

test("the library's example runs", async () => {
  const cwd = projectWith({ 'example.mjs': blocks('docs/usage.md', 'js')[0] });
  expect(await bash('node example.mjs', cwd)).toMatchObject({ code: 0, output: expect.stringContaining('stdout bin') });
});

test('the example config is valid', async () => {
  expect(
    (await planRun(checkOptions({ config: fileWith('c.json', blocks('docs/usage.md', 'jsonc')[0]) }))).tasks,
  ).toHaveLength(2);
});
