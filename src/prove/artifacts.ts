/** What a separate verifier gets from the agent's containers. */
import { Readable } from 'node:stream';
import type { Bytes } from '../scan/bytes.js';
import type { Verifier } from '../task/task.js';
import { LIMITS } from '../util/limits.js';
import { absolute, parentOf } from '../util/paths.js';
import { shellWord } from '../util/text.js';
import type { ScriptSandbox } from './script-sandbox.js';

export interface Artifact {
  path: string;
  exclude: string[];
  tar: Bytes;
}

/** One that is missing is passed over, as it is by the harness. */
export async function takeArtifacts(from: ScriptSandbox, { artifacts }: Verifier): Promise<Artifact[]> {
  const taken: Artifact[] = [];
  for (const { service, exclude, path: stated } of artifacts) {
    const path = absolute(stated);
    await from.probe(async ({ spool, signal }) => {
      const chunks = await from.sandbox.containerOf(service)?.archive(path, signal);
      if (chunks) taken.push({ path, exclude, tar: await spool.collect(chunks, LIMITS.containerBytes) });
    });
  }
  return taken;
}

/** A folder takes the place of what the verifier's image has there. `exclude` is as for `tar`. */
export async function giveArtifacts(to: ScriptSandbox, artifacts: Artifact[]): Promise<void> {
  const clear = ({ path }: Artifact): string =>
    `mkdir -p ${shellWord(parentOf(path))} && chmod 777 ${shellWord(parentOf(path))} && ${inFolder(path, 'find . -mindepth 1 -maxdepth 1 -exec rm -rf {} +')}`;
  const trim = ({ path, exclude }: Artifact): string[] =>
    exclude.map((pattern) =>
      inFolder(path, `find . -path ${shellWord(`*/${pattern.replace(/^\.\/|\/$/g, '')}`)} -prune -exec rm -rf {} +`),
    );
  await to.runAsRoot('making room for the artifacts', artifacts.map(clear));
  for (const { path, tar } of artifacts)
    await to.probe(({ signal }) =>
      to.sandbox.main.putArchive(parentOf(path), Readable.from(tar.chunks(), { objectMode: false }), signal),
    );
  await to.runAsRoot('leaving out what the artifacts exclude', artifacts.flatMap(trim));
}

function inFolder(path: string, command: string): string {
  return `if [ -d ${shellWord(path)} ]; then (cd ${shellWord(path)} && ${command}); fi`;
}
