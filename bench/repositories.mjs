// Audits a generated clone of 3,000 commits and 670 MB of objects, with its future and a patch, beside git reading
// every object. The 12 images also share a layer of installed packages.
//
// Full clones of marked, Chart.js, Prism and requests, each reset to the parent of a fix from 2022 or before, were
// measured in the same way. On Docker 20.10 they take 4.1, 4.1, 3.3 and 2.8 s, on 28.5 5.0, 5.4, 3.7 and 3.6 s, and git
// 0.83, 0.83, 0.42 and 0.27 s. So all but the first two on 20.10 miss the target. Git is spared Node's start, the export
// and the work tree: what .git adds is 3.8 to 8.8 times git's time.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { repositoryFleet } from './fleets.mjs';
import { makeHistory } from './history.mjs';
import { auditCountingExports, newFolder, seconds, sideBySide, timed, verdict } from './measure.mjs';

/** Each clone has its future, so each row fails. */
async function auditRows(rows, cache) {
  const list = join(newFolder(), 'tasks.json');
  writeFileSync(list, JSON.stringify(rows));
  const run = await auditCountingExports(['--no-start', '--targets', list], { cache, codes: [1] });
  if (run.report.summary.failed !== rows.length) throw new Error('a task with its future did not fail');
  return run;
}

const shown = (run) => `${seconds(run)}, ${run.megabytes} MB, ${run.exports} export${run.exports === 1 ? '' : 's'}`;

export default async function repositories() {
  const history = await makeHistory();
  const tasks = history.tasks(12);
  const { alone, images } = await repositoryFleet(history, tasks);

  const [ours, git] = await sideBySide(
    () => auditRows([{ ...tasks[0], image: alone }]),
    () => timed('sh', ['-c', 'git -C "$0" cat-file --batch-all-objects --batch > /dev/null', history.folder]),
  );
  const ratio = ours.seconds / git.seconds;
  verdict(
    'a clone with a patch',
    `${seconds(ours)}, git ${seconds(git)}: ${ratio.toFixed(1)} times the time`,
    ratio <= 5,
  );

  const many = await auditRows(history.tasks(200).map((task) => ({ ...task, image: alone })));
  verdict('200 tasks on that image', shown(many), many.exports === 1);

  const rows = tasks.map((task, at) => ({ ...task, image: images[at] }));
  const cache = newFolder();
  await auditRows(
    rows.map(({ base_commit: _, ...row }) => row),
    cache,
  );
  const [cold, warm] = [await auditRows(rows), await auditRows(rows, cache)];
  const figure = `${shown(warm)}; cold ${shown(cold)}`;
  verdict('12 images, warm, after baseCommit is added', figure, warm.seconds <= cold.seconds);
}
