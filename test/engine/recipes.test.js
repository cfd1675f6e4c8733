import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { which } from '../../scripts/lib/host-tools.mjs';
import { ROOT } from '../../scripts/lib/samples.mjs';
import { folderWith } from '../support/files.js';
import { imageParts } from '../support/images.js';
import { bash, projectWith } from '../support/project.js';
import { startDeadEnd, startProxy } from '../support/proxy.js';
import { startRegistry } from '../support/registry.js';
import { COMMIT_ALL, FROM, PATCH } from '../support/tasks.js';
import { encode, random } from '../support/tokens.js';
import { installerFrom, recipe, runJob, runStep, WAYS_TO_INSTALL } from '../support/workflows.js';

const read = (...path) => readFileSync(join(...path), 'utf8');
const summaryIn = (folder) => JSON.parse(read(folder, 'audit-report/report.json')).summary;
const SHARDS = [1, 2];
const EXPECTED = { images: 2, passed: 1, failed: 1, incomplete: 0, gaps: 0 };
const NO_ENGINE = { DOCKER_HOST: 'unix:///nonexistent/docker.sock' };
/** Two shards show as much as four. */
const halved = (text) => JSON.parse(JSON.stringify(text).replaceAll('/4', '/2'));

let registry;
let targets;
let outside;
beforeAll(async () => {
  registry = await startRegistry();
  for (const at of SHARDS)
    await registry.push('task', at, await imageParts({ layers: [at === 2 ? { 'tmp/leak': '' } : { own: `${at}` }] }));
  targets = { 'targets.txt': SHARDS.map((at) => `${registry.host}/task:${at}\n`).join('') };
  outside = await startDeadEnd();
});
afterAll(() => Promise.all([registry.close(), outside.close()]));

describe.concurrent.each(WAYS_TO_INSTALL)('installed from %s', { timeout: 400_000 }, (way) => {
  let installer;
  beforeAll(async () => {
    installer = await installerFrom(way);
  });

  // An install from git takes a minute. These two recipes have another than the rest: npm's plain one.
  const withPlainInstall = test.runIf(way === 'a tarball' || process.env.ALL_INSTALLS);

  withPlainInstall('the nightly workflow and the Action', async () => {
    const cwd = folderWith({ ...targets, 'package.json': {} });
    const { audit, report } = halved(recipe('recipes/nightly.yml').jobs);
    for (const shard of SHARDS) await runJob(audit, cwd, { installer, context: { matrix: { shard } } });
    expect(read(cwd, 'output')).toBe('exit-code=0\nexit-code=1\n');
    expect(await runJob(report, cwd, { installer })).toMatchObject({ code: 1, step: 'Merge the shards' });
    expect([summaryIn(cwd), read(cwd, 'summary')]).toEqual([EXPECTED, expect.stringContaining('2 images: 1 passed')]);
  });

  withPlainInstall('the GitLab jobs, with no engine and a registry that asks for a login', async () => {
    const { audit, 'audit-report': report } = recipe('recipes/gitlab-ci.yml');
    const [install, logIn] = audit.before_script;
    const login = { CI_REGISTRY_USER: 'gitlab-ci-token', CI_REGISTRY_PASSWORD: random(80) };
    const wanted = `Basic ${encode(Object.values(login).join(':'), 'base64')}`;
    const guarded = await startProxy({ port: registry.port }, (request, response, forward) =>
      request.headers.authorization === wanted
        ? forward()
        : response.writeHead(401, { 'www-authenticate': 'Basic realm="test"' }).end(),
    );
    const list = targets['targets.txt'].replaceAll(registry.host, guarded.host);
    const cwd = folderWith({ 'targets.txt': list, 'package.json': {} });
    const env = { ...login, ...NO_ENGINE, CI_REGISTRY: guarded.host, CI_NODE_TOTAL: 2, TMPDIR: cwd };
    await runStep(install, cwd, env, installer);
    for (const at of SHARDS) await bash(logIn + audit.script[0], cwd, { ...env, CI_NODE_INDEX: at });
    await guarded.close();
    expect([(await bash(report.script[0], cwd, env)).code, summaryIn(cwd)]).toEqual([1, EXPECTED]);
  });

  const publish = async (tag, dockerfile, { env, context } = {}) => {
    const cwd = folderWith({ Dockerfile: FROM + dockerfile, 'gold.patch': PATCH, 'package.json': {} });
    const IMAGE = `${registry.host}/published:${tag}-${WAYS_TO_INSTALL.indexOf(way)}`;
    const job = recipe('recipes/pre-publish.yml').jobs.publish;
    const result = await runJob(job, cwd, { installer, context, env: { IMAGE, DOCKER_BUILDKIT: '0', ...env } });
    const response = await fetch(`http://${registry.host}/v2/published/manifests/${IMAGE.split(':').at(-1)}`, {
      headers: { accept: 'application/vnd.docker.distribution.manifest.v2+json' },
    });
    return { ...result, IMAGE, response };
  };

  test('the pre-publish workflow pushes no image that holds the gold patch, even in a lower layer', async () => {
    const { code, step, output, response } = await publish('leaky', 'COPY gold.patch /opt/notes\nRUN rm /opt/notes');
    expect([code, step, response.status]).toEqual([1, 'Audit', 404]);
    expect(output).toContain('warning  answer-content  /opt/notes');
  });

  test.skipIf(!which('cosign'))(
    "it signs the verdict on the pushed digest, as the manual's command shows",
    async () => {
      const keys = projectWith();
      const env = outside.envFor(keys);
      const COSIGN_PASSWORD = random(20);
      await bash('cosign generate-key-pair', keys, { ...env, COSIGN_PASSWORD });
      const context = { secrets: { COSIGN_PASSWORD, COSIGN_PRIVATE_KEY: read(keys, 'cosign.key') } };
      const { code, output, IMAGE, response } = await publish('clean', `LABEL way="${way}"`, { env, context });
      expect(code, output).toBe(0);

      const [command] = /^cosign verify-attestation (.*\\\n)*.*/m.exec(read(ROOT, 'docs/ci.md'));
      const verify = (image) => bash(`cp ${ROOT}/recipes/passed.cue .; ${command}`, keys, { ...env, IMAGE: image });
      const verified = await verify(IMAGE);
      expect(verified.code, verified.output).toBe(0);
      const statement = JSON.parse(
        Buffer.from(JSON.parse(verified.output.trim().split('\n').at(-1)).payload, 'base64'),
      );
      expect(statement).toMatchObject({
        subject: [{ digest: { sha256: response.headers.get('docker-content-digest').slice(7) } }],
        predicate: { imageId: (await response.json()).config.digest, status: 'passed', answersCompared: 1 },
      });

      // The same key on a verdict that is no pass, and an image with no verdict.
      const [failed, unsigned] = [await imageParts({ layers: [{ way }] }), `${registry.host}/task:1`];
      const other = `${registry.host}/failed@${await registry.push('failed', 'v1', failed)}`;
      const predicate = JSON.stringify({ ...statement.predicate, status: 'failed' });
      const sign = `echo '${predicate}' | cosign attest --yes --key cosign.key --type ${statement.predicateType} \
        --predicate - --use-signing-config=false --tlog-upload=false ${other}`;
      const signed = await bash(sign, keys, { ...env, COSIGN_PASSWORD });
      expect(signed.code, signed.output).toBe(0);
      expect([await verify(other), await verify(unsigned)]).toMatchObject([
        { code: 1, output: expect.stringContaining('conflicting values') },
        { code: expect.toSatisfy((status) => status > 0) },
      ]);
      expect(outside.asked).toEqual([]);
    },
  );

  test("the pull request's workflow proves the changed task, marks its line, and obeys an entry only by the label", async () => {
    const cwd = folderWith({ 'package.json': {}, '.gitignore': '/*\n!/tasks\n!/audit.config.json\n' });
    const addTask = (name) => `mkdir -p tasks; cp -r ${ROOT}/tasks/${name} tasks; ${COMMIT_ALL}`;
    await bash(`${addTask('late-trams-clean')}; ${addTask('late-trams')}`, cwd);
    const job = recipe('recipes/pull-request.yml').jobs.audit;
    const runOn = (event) => runJob(job, cwd, { installer, context: { github: { event } } });
    const first = await runOn({ action: 'opened' });
    expect([first.code, summaryIn(cwd)]).toMatchObject([1, { images: 1, failed: 1 }]);
    expect(first.output.match(/^::.*?::/gm)).toEqual([
      '::error file=tasks/late-trams/environment/Dockerfile,line=3,title=proven error%3A grader-input /var/lib/depot/state::',
    ]);
    expect(read(cwd, 'summary')).toContain('1 of 2 tasks changed since HEAD^1');
    expect(existsSync(join(await installer(job.steps[1].run), 'scripts-ran'))).toBe(false);
    // The label does not depend on the install, and each run takes seconds.
    if (way !== WAYS_TO_INSTALL[0]) return;

    await bash(`${/^ {2}allow (.*)/m.exec(first.output)[1]}; ${COMMIT_ALL} --amend`, cwd);
    const labels = [{ name: 'accept-allow-entries' }];
    const pushed = await runOn({ action: 'synchronize', pull_request: { labels } });
    const labelled = await runOn({ action: 'labeled', label: labels[0], pull_request: { labels } });
    expect([pushed.code, labelled.code]).toEqual([1, 0]);
    expect(pushed.output).toContain('was not obeyed');
  });
});

test('the Kubernetes Job, with no engine', async () => {
  const [{ args }] = halved(recipe('recipes/kubernetes-job.yaml')).spec.template.spec.containers;
  const cwd = projectWith(targets);
  for (const at of SHARDS) await bash(args[0], cwd, { ...NO_ENGINE, RESULTS: cwd, JOB_COMPLETION_INDEX: at - 1 });
  await bash('audit-cleanroom merge shards/*/report.json --out audit-report', cwd);
  expect(summaryIn(cwd)).toEqual(EXPECTED);
});
