import { expect, test } from 'vitest';
import { safeJson } from './escape.js';
import { json } from './json.js';

test.each([0, 1, 100, 201])('the pieces of a report of %i images are its indented JSON', (count) => {
  const images = Array.from({ length: count }, (_, at) => ({ id: `${at}\n  "images": []\n  ]`, images: [] }));
  const report = { allowlist: { images: [] }, images, summary: { images: count } };
  expect([...json.pieces(report)].join('')).toBe(`${safeJson(report, 2)}\n`);
});
