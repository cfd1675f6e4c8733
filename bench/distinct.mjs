// The peak memory of fleets whose images each have a large layer of their own, cold, with --no-start, from a registry on
// loopback. For ten times as many images it takes lighter ones, so that it ends in minutes. Their installs and
// histories then repeat, though each layer is read anew.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { which } from '../scripts/lib/host-tools.mjs';
import { ROOT } from '../scripts/lib/samples.mjs';
import { audit, newFolder, seconds, skipped, verdict } from './measure.mjs';
import { withHistories, withInstalls, withOneInstall } from './real-fleets.mjs';
import { serve } from './served.mjs';

async function auditServed(images) {
  const { names, close } = await serve(images);
  const list = join(newFolder(), 'rows.json');
  writeFileSync(list, JSON.stringify(images.map(({ row }, at) => ({ ...row, image: `docker://${names[at]}` }))));
  const run = await audit(['--no-start', '--targets', list], { codes: [0, 1] }).finally(close);
  return { ...run, text: `${run.megabytes} MB, ${seconds(run)}` };
}

async function holdTo(mostMegabytes, what, images) {
  const run = await auditServed(images);
  verdict(`${images.length} images with ${what}`, run.text, run.megabytes <= mostMegabytes);
  return run;
}

const tenTimes = (images) =>
  Array.from({ length: 10 }, (_, round) => images.map((each) => ({ ...each, name: `${each.name}-${round}` }))).flat();

async function holdGrowth(mostMegabytes, what, images) {
  const [few, many] = [await holdTo(mostMegabytes, what, images), await auditServed(tenTimes(images))];
  const figure = `${many.text}, against ${few.text} for a tenth`;
  verdict(`${10 * images.length} images with ${what}`, figure, many.megabytes <= 1.2 * few.megabytes);
}

export default async function distinct() {
  if (process.env.CLONES) await holdTo(500, 'the histories of CLONES', withHistories(process.env.CLONES, 40));
  await holdGrowth(500, "this project's history", withHistories(ROOT, 40));
  if (which('micromamba')) await holdTo(800, 'a conda environment and two node_modules', withInstalls(75));
  else skipped('images with a conda environment', 'they need micromamba');
  await holdGrowth(800, 'one node_modules', withOneInstall(75));
}
