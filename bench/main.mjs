// Usage: npm run bench [-- NAME...]. Exits 1 where a figure misses its target.
// For a current Docker: node scripts/with-engine.mjs --current-docker -- node bench/main.mjs
//
// `fleet` needs trivy on PATH, and a part of `noise` needs micromamba. `quick`, `scanner` and `tasks` build version 0.1
// from the repository's history.
//
// Contenders run in turn, and a time is the median of three. Trivy's cold fleet, `lists`, `scale`, `memory` and the
// rows with many repositories run once. Memory is the peak resident size. docs/benchmarks.md has the results. The
// shares of time in these scripts' headers are from single runs on the same machine, by `node --cpu-prof` and /proc.
import { availableParallelism, cpus } from 'node:os';
import { docker } from '../test/support/images.js';

const BENCHMARKS = [
  'quick',
  'scanner',
  'fleet',
  'answers',
  'tasks',
  'repositories',
  'prove',
  'lists',
  'scale',
  'memory',
  'noise',
];
const chosen = process.argv.length > 2 ? process.argv.slice(2) : BENCHMARKS;
const unknown = chosen.find((name) => !BENCHMARKS.includes(name));
if (unknown) throw new Error(`No benchmark "${unknown}". There are: ${BENCHMARKS.join(', ')}.`);

console.log(
  `${availableParallelism()} cores of ${cpus()[0].model}, Node ${process.version}, engine ${(await docker.version()).Version}`,
);
for (const name of chosen) await (await import(`./${name}.mjs`)).default();
