import { beforeAll, expect, test } from 'vitest';
import { brief, ROOT, SAMPLES } from '../../scripts/lib/samples.mjs';
import { auditJson, noStart } from '../support/command.js';
import { inContainer } from '../support/images.js';
import { ENGINE, startProxy } from '../support/proxy.js';

let audited;
beforeAll(async () => {
  audited = await auditJson(['--settle', '1s'], { cwd: ROOT });
});

test("the repository's config lists every sample, and the fleet fails", () => {
  expect(audited.report.images.map(({ target }) => target).sort()).toEqual(SAMPLES.map(({ image }) => image).sort());
  expect(audited.code).toBe(1);
});

test.each(SAMPLES)('$name: $about', async ({ image, findings, proof }) => {
  if (proof) expect(await inContainer(image, proof.run, 'agent')).toContain(proof.shows);
  const result = audited.report.images.find(({ target }) => target === image);
  expect(result.findings.map(brief).sort()).toEqual(findings.toSorted());
  expect(result.gaps).toEqual([]);
});

test('an engine on another machine, whose layers come by export, gives the same findings', async () => {
  const proxy = await startProxy(ENGINE);
  const findings = async (env) =>
    (await noStart(['--no-cache'], { cwd: ROOT, env })).report.images.map(({ findings, gaps }) => ({ findings, gaps }));
  expect(await findings({ DOCKER_HOST: `tcp://${proxy.host}` }).finally(proxy.close)).toEqual(await findings());
  expect(proxy.calls.some((call) => call.includes('/images/get'))).toBe(true);
});
