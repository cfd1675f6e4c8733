// Audits images that exist only in memory. It mirrors images.js and command.js, and needs no engine and no build.
import { readFileSync } from 'node:fs';
import { Command } from 'commander';
import { vi } from 'vitest';
import { addFleetFlags } from '../../src/cli/flags.js';
import { infoFromConfig } from '../../src/image/registry/documents.js';
import { exitCodeOf } from '../../src/report/report.js';
import { summarise } from '../../src/report/verdict.js';
import { auditImage } from '../../src/run/audit-image.js';
import { checkOptions } from '../../src/run/options.js';
import { planRun } from '../../src/run/plan.js';
import { roundsOf } from '../../src/run/rounds.js';
import { openServices } from '../../src/run/services.js';
import { Bytes } from '../../src/scan/bytes.js';
import { Inflow } from '../../src/scan/inflow.js';
import { ScanPool } from '../../src/scan/pool.js';
import { scanTar } from '../../src/scan/scan-tar.js';
import { Deadline } from '../../src/util/time.js';
import { fileWith } from './files.js';
import { withReport } from './reports.js';
import { repoImage } from './repos.js';
import { archiveParts, dockerArchive } from './tars.js';

/** Takes what `archiveParts` does, and the `attestations` as buffers. `opened` counts the layers that were asked for. */
export async function makeImage({ attestations, ...description } = {}) {
  const { tars, config } = await archiveParts(description);
  const blobs = attestations?.map((data) => ({ name: 'provenance', data }));
  const image = {
    origin: 'engine',
    info: infoFromConfig(config),
    opened: 0,
    layers: tars.map((tar) => ({
      size: tar.length,
      open: async () => {
        image.opened++;
        return Inflow.of(Bytes.of(tar));
      },
    })),
    attestations: blobs && (async () => ({ blobs, coverage: 'read' })),
    close: async () => {},
  };
  return image;
}

export const withFiles = (files, config) => makeImage({ layers: [files], config });
export const withRepo = (...args) => makeImage(repoImage(...args));

/** The image and the flags for a task whose base is the script's `HEAD`, or what it has tagged as `given`. */
export async function withGivenBase(script, make = withRepo) {
  const file = fileWith('base', '');
  const image = await make(`${script}\n(git rev-parse -q --verify given || git rev-parse HEAD) > ${file}`);
  return [image, '--base-commit', readFileSync(file, 'utf8').trim()];
}

/** The same image as a target that `audit` can open. */
export const imageFile = async (description) =>
  `docker-archive:${fileWith('image.tar', await dockerArchive([await archiveParts(description)]))}`;

/**
 * Takes an image and flags. Nothing is cached unless `--cache-dir` is among them. `task` is a task's folder.
 * The images of `after` are audited first, in the same round.
 */
export async function noStart(args, { config = {}, env = {}, task, after = [] } = {}) {
  const [image, ...flags] = [args].flat();
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  const given = addFleetFlags(new Command()).exitOverride().parse(flags, { from: 'user' }).opts();
  const target = task ? { targets: [task], image: 'acme/task:v1' } : { targets: ['acme/task:v1'] };
  const options = checkOptions({ ...given, ...target, config, noCache: !given.cacheDir });
  const { tasks } = await planRun(options);
  const { signal } = new AbortController();
  const services = openServices(tasks.length, options, { mode: 'no-start' }, signal);
  const { value: round } = await roundsOf(tasks, true, signal).next();
  const auditInTurn = async (ofRound) => {
    const auditOne = (each) => auditImage(tasks[0], each, new Deadline(options.timeout), ofRound);
    for (const earlier of after) await auditOne(earlier);
    return auditOne(image);
  };
  const { report } = await services.inRound(round, auditInTurn).finally(services.close);
  const whole = { summary: summarise([report]), images: [report] };
  return withReport({ code: exitCodeOf(whole), stdout: JSON.stringify(whole) });
}

/** The table of a tar, which is a buffer or an `Inflow`. `onJob` sees each job of the threads. */
export async function scanned(tar, onJob = () => {}) {
  const pool = new ScanPool({ values: [], needleSets: [] }, 1, (step) => step().finally(onJob));
  const inflow = tar instanceof Inflow ? tar : Inflow.of(Bytes.of(tar));
  return scanTar(inflow, { pool, signal: new AbortController().signal, needsEnd: true }).finally(() => pool.close());
}
