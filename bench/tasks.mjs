// Compares the CPU time for many small images with their own answers, under --no-start, with that of version 0.1. Then
// it changes `allow`, which must not export any image again. That run takes 5 s of CPU.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { random } from '../test/support/tokens.js';
import { smallTasks } from './fleets.mjs';
import { audit, auditCountingExports, newFolder, sideBySide, verdict } from './measure.mjs';
import { buildRelease } from './released.mjs';

const lines = (count, line) => Array.from({ length: count }, line).join('\n');

/** A solution and tests of the usual length. */
function answersFolder() {
  const folder = join(newFolder(), 'answers');
  mkdirSync(folder);
  const solution = lines(80, () => `    total_${random(5)} = parse_${random(6)}(rows, "${random(10)}")`);
  const tests = lines(
    40,
    () => `def test_${random(12)}():\n    assert result["${random(8)}"] == expected_${random(6)}`,
  );
  writeFileSync(join(folder, 'solve.py'), solution);
  writeFileSync(join(folder, 'test_outputs.py'), tests);
  return folder;
}

export default async function tasks() {
  const images = (await smallTasks(241)).map((image) => ({ image, answers: [answersFolder()] }));
  const argsWith = (allow) => {
    const config = join(newFolder(), 'config.json');
    writeFileSync(config, JSON.stringify({ images, allow }));
    return ['--no-start', '--config', config];
  };
  const cpu = ({ cpuSeconds }) => `${cpuSeconds.toFixed(0)} s of CPU`;

  const project = buildRelease();
  let cache;
  const [cold, released] = await sideBySide(
    () => {
      cache = newFolder();
      return audit(argsWith([]), { cache });
    },
    () => audit(argsWith([]), { project }),
  );
  const share = cold.cpuSeconds / released.cpuSeconds;
  const figure = `${cpu(cold)}, version 0.1 ${cpu(released)}: ${share.toFixed(2)} of it`;
  verdict('241 small images with their answers', figure, share <= 1 / 3);

  const again = await auditCountingExports(argsWith([{ path: '/tmp/input', reason: 'an input' }]), { cache });
  verdict('the same after `allow` has changed', `${cpu(again)}, ${again.exports} exports`, again.exports === 0);
}
