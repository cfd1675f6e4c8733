import { expect, test } from 'vitest';
import { makeImage, noStart } from '../../../test/support/in-memory.js';

test('a file that a later layer deletes is missing, and one that stays is not', async () => {
  const image = await makeImage({ layers: [{ 'app/a.md': '', 'app/b.txt': '' }, { 'app/.wh.b.txt': '' }] });
  const { findings } = await noStart(image, { config: { require: ['/app/*.md', '/app/*.txt'] } });
  expect(findings).toEqual(['error missing-file /app/*.txt']);
});
