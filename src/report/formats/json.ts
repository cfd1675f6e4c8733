import type { Report } from '../report.js';
import { safeJson } from './escape.js';
import type { Format } from './format.js';

const IMAGES_PER_PIECE = 100;
const [OPENING, CLOSING] = ['\n  "images": [', '\n  ]'];

function* pieces(report: Report): Generator<string> {
  const { images } = report;
  const [before, after] = safeJson({ ...report, images: [] }, 2).split(`${OPENING}]`);
  yield before + OPENING;
  for (let at = 0; at < images.length; at += IMAGES_PER_PIECE) {
    const some = safeJson({ images: images.slice(at, at + IMAGES_PER_PIECE) }, 2);
    yield (at > 0 ? ',' : '') + some.slice(`{${OPENING}`.length, some.lastIndexOf(CLOSING));
  }
  yield `${images.length > 0 ? CLOSING : ']'}${after}\n`;
}

export const json: Format = {
  file: 'report.json',
  signature: /"schemaVersion": ?\d.*"failOn":/s,
  render: (report) => [...pieces(report)].join(''),
  pieces,
};
