// Times the cold fleet with a patch for each image, and without. The patches are not JavaScript: a run with such a
// patch also outlines every text file, which slows the scanner.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { random } from '../test/support/tokens.js';
import { fleet } from './fleets.mjs';
import { audit, newFolder, seconds, sideBySide, verdict } from './measure.mjs';

export function somePatch(length = 60) {
  const lines = Array.from(
    { length },
    () => `+    result_${random(5)} = self.compute_${random(6)}(value, "${random(12)}")\n`,
  );
  return `--- a/m.py\n+++ b/m.py\n@@ -1 +1,${length} @@\n-    pass\n${lines.join('')}`;
}

export default async function answers() {
  const images = await fleet(50);
  const list = join(newFolder(), 'tasks.json');
  writeFileSync(list, JSON.stringify(images.map((image) => ({ image, patch: somePatch() }))));
  const [without, withPatches] = await sideBySide(
    () => audit(images),
    () => audit(['--targets', list]),
  );
  const ratio = withPatches.seconds / without.seconds;
  verdict(
    '50 images with 50 patches, cold',
    `${seconds(withPatches)}, ${seconds(without)} without: ${ratio.toFixed(2)} times the time`,
    ratio <= 1.5,
  );
}
