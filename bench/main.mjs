// Usage: npm run bench [-- NAME...]. Exits 1 where a figure is past its limit. That is its target, or for a
// time near or past its target, about 15% above what docs/benchmarks.md gives.
// For a current Docker: node scripts/with-engine.mjs --current-docker -- node bench/main.mjs
//
// What needs trivy, Harbor or a conda environment is installed with micromamba, and is skipped without it. `tasks`
// builds version 0.1 from the repository's history. For `distinct`, CLONES may list repositories in the form of PATH.
// The docs' figures for four projects' clones and for 30 real tasks need CLONES, and TASKS for `prove`.
//
// Contenders run in turn, and a time is the median of three. The shell loop, trivy's cold fleet, `prove`, `lists`,
// `scale`, `distinct`, `memory` and the rows with many repositories run once. Memory is the peak resident size.
// docs/benchmarks.md has the results. The shares of time in these scripts' headers are from single runs on the same
// machine, by `node --cpu-prof`, perf and /proc.
//
// An optimisation stays if it saves 15% of a whole run, or a third of its memory, on a real fleet. Each was taken out
// in turn, for one or two runs with --no-start. The installs and the clones are those of `distinct`.
// - Reading layers from Docker's folder: 53% of the time on 16 installs, on Docker 20.10.
// - The WebAssembly loops: 16% of the time on 12 installs.
// - Merging a base once: 20% of the time on 164 HumanEvalFix tasks with --build, and 14% where they are also started.
// - The cap on V8's heap: 37% of the memory on the 40 clones.
// - Making nodes anew for each walk: 35% of the memory on an image with 245,000 entries of npm packages.
import { availableParallelism, cpus } from 'node:os';
import { docker } from '../test/support/images.js';

const BENCHMARKS = [
  'quick',
  'fleet',
  'answers',
  'tasks',
  'repositories',
  'prove',
  'lists',
  'scale',
  'distinct',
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
