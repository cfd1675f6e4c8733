import { isPlantedMode } from '../../facts/brief/planted-mode.js';
import type { GitFacts } from '../../facts/git/facts.js';
import { GIT } from '../../facts/git/gatherer.js';
import type { Scene } from '../../facts/scene.js';
import type { ImageFile } from '../../facts/view/file-tree.js';
import { type ProtectedFile, protectedFiles } from '../../facts/view/protected.js';
import { isSameProgram } from '../../scan/elf.js';
import type { Content } from '../../scan/entry.js';
import { defineCheck, WITH_LAYERS } from '../check.js';
import type { Draft } from '../draft.js';
import { atFindings, locate, locateFolder, REBUILD_ADVICE, removalAdvice, severityByExposure } from '../files.js';
import { repairOfRepository } from '../git-answer/repair.js';
import { REMOVE } from '../offer.js';

type Copy = Draft<{ original: string; blob?: string; isOtherBuild?: boolean }>;

function copiesInFiles({ view, task, taskView }: Scene): Copy[] {
  const originals = protectedFiles(view, task.protect).filter(({ node }) => node.entry.size > 0);
  const contentOf = ({ node }: ProtectedFile): Content => node.entry.content as Content;
  const byHash = new Map(originals.toReversed().map((original) => [contentOf(original).sha256, original]));
  const byNode = new Map(originals.map((original) => [original.node, original]));
  if (originals.length === 0) return [];
  return view.files.flatMap((item: ImageFile) => {
    const { content, node, path } = item;
    const original =
      byHash.get(content.sha256) ??
      (content.elf && originals.find((each) => isSameProgram(content.elf, contentOf(each).elf)));
    const own = content === node.entry.content ? byNode.get(node) : undefined;
    // A distribution's program has several names, and an earlier version in each upgraded layer.
    if (
      !original ||
      original === own ||
      own?.isDeclared ||
      (original.isSystem && (own || node.exposure === 'lower-layer'))
    )
      return [];
    return {
      ...locate(node, path),
      severity: isPlantedMode(original, taskView) ? 'warning' : severityByExposure(node),
      holds: [`the protected ${original.node.path}`],
      facts: { original: original.node.path, isOtherBuild: content.sha256 !== contentOf(original).sha256 },
    };
  });
}

function copiesInGit({ repositories }: GitFacts): Copy[] {
  return repositories.flatMap((repository) =>
    repository.leaks
      .filter(({ kind }) => kind === 'protected')
      .map(({ example, detail = '', holds = [] }) => ({
        ...locateFolder(repository, repository.path),
        severity: severityByExposure(repository),
        holds: [...new Set([detail, ...holds])].map((path) => `the protected ${path}`),
        facts: { original: detail, blob: example },
      })),
  );
}

export const protectedCopy = defineCheck({
  id: 'protected-copy',
  summary: 'A copy of a program that the agent may only run, under any name',
  modes: WITH_LAYERS,
  evidence: { git: GIT },
  find: (evidence) => ({ findings: [...copiesInFiles(evidence), ...copiesInGit(evidence.git)] }),
  word: ({ facts: { original, blob, isOtherBuild }, exposure, isCopiedIn }) => {
    const how = isOtherBuild ? 'another build, with or without its symbols,' : 'a copy';
    return {
      message: `${blob ? `The git blob ${blob.slice(0, 12)}` : 'It'} is ${how} of the protected ${original}.`,
      fix: blob ? REBUILD_ADVICE : removalAdvice({ exposure, isCopiedIn }),
    };
  },
  repair: (finding) => {
    const { blob } = finding.facts;
    return blob ? repairOfRepository(finding, [{ kind: 'protected', count: 1, example: blob }]) : REMOVE;
  },
  offLimits: { what: 'a copy of a protected file', places: atFindings },
});
