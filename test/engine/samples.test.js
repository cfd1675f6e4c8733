import { beforeAll, expect, test } from 'vitest';
import { brief, ROOT, SAMPLES } from '../../scripts/lib/samples.mjs';
import { auditJson } from '../support/command.js';
import { inContainer } from '../support/images.js';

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
