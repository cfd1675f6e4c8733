// Repairs images that are archives, with no engine and no build.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { brief } from '../../scripts/lib/samples.mjs';
import { fix } from '../../src/index.js';
import { fileWith, folderWith, shell } from './files.js';
import { archiveParts, dockerArchive } from './tars.js';

/** The config and the layers of an archive, as GNU tar finds them. */
export function partsOfArchive(file) {
  const read = (name) => shell(`tar -xOf ${file} ${name}`);
  const [{ Config, Layers, RepoTags }] = JSON.parse(read('manifest.json'));
  return { config: JSON.parse(read(Config)), tars: Layers.map(read), tags: RepoTags };
}

/** Runs a script in a folder into which GNU tar has unpacked the layers. It knows no whiteouts. */
export const inLayers = (tars, script) =>
  shell(
    `export GIT_CONFIG_GLOBAL=/dev/null; mkdir root; ${tars.map((_, at) => `tar -x --no-same-owner -C root -f ${at}.tar`).join('; ')}; cd root; ${script}`,
    Object.fromEntries(tars.map((tar, at) => [`${at}.tar`, tar])),
  )
    .toString()
    .trim();

/** `description` is what `archiveParts` takes. `task` is a task's folder. `after` has the parts of what was written. */
export async function repaired(description, { task, ...options } = {}) {
  const parts = await archiveParts(description);
  const source = `docker-archive:${fileWith('image.tar', await dockerArchive([parts]))}`;
  const file = join(folderWith(), 'clean.tar');
  const targets = task ? { targets: [task], image: source } : { targets: [source] };
  const tag = `docker-archive:${file}`;
  const report = await fix({ config: {}, noStart: true, noCache: true, tag, ...targets, ...options });
  const [image] = report.images;
  const { actions, left } = image.repair;
  const isWritten = image.repair.image !== undefined && !options.dryRun;
  return {
    report,
    image,
    file,
    actions: actions.map(({ action, path, name }) => `${action} ${path ?? name}`).sort(),
    left: Object.fromEntries(left.map(({ path, name, reason }) => [path ?? name, reason])),
    findings: [...image.findings.map(brief).sort(), ...image.gaps.map(({ reason }) => reason)],
    before: { ...parts, config: JSON.parse(parts.config) },
    after: isWritten ? { ...partsOfArchive(file), bytes: readFileSync(file) } : undefined,
  };
}
