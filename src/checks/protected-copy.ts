import { isSameProgram } from '../content/elf.js';
import type { Draft } from '../model/draft.js';
import type { Content } from '../model/entry.js';
import { type ProtectedFile, protectedFiles } from '../tree/protected.js';
import type { Item } from '../tree/view.js';
import type { Check, Evidence } from './check.js';
import { locate, removalAdvice, severityByExposure } from './files.js';
import { locateRepository, REBUILD_ADVICE } from './repositories.js';

function copiesInFiles({ view, spec }: Evidence): Draft[] {
  const originals = protectedFiles(view, spec.protect).filter(({ node }) => node.entry.size > 0);
  const contentOf = ({ node }: ProtectedFile): Content => node.entry.content as Content;
  const byHash = new Map(originals.toReversed().map((original) => [contentOf(original).sha256, original]));
  const byNode = new Map(originals.map((original) => [original.node, original]));
  return (originals.length > 0 ? view.items : []).flatMap((item: Item) => {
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
    const how =
      content.sha256 === contentOf(original).sha256 ? 'a copy' : 'another build, with or without its symbols,';
    return [
      {
        ...locate(node, path),
        severity: severityByExposure(item),
        holds: [`the protected ${original.node.path}`],
        message: `It is ${how} of the protected ${original.node.path}.`,
        fix: removalAdvice(node),
      },
    ];
  });
}

function copiesInGit({ git }: Evidence): Draft[] {
  return git.repositories.flatMap((repository) =>
    repository.leaks
      .filter(({ kind }) => kind === 'protected')
      .map(({ example, detail, holds = [] }) => ({
        ...locateRepository(repository),
        severity: repository.exposure === 'readable' ? 'error' : 'warning',
        holds: [...new Set([detail, ...holds])].map((path) => `the protected ${path}`),
        message: `The git blob ${example.slice(0, 12)} is a copy of the protected ${detail}.`,
        fix: REBUILD_ADVICE,
      })),
  );
}

export const protectedCopy: Check = {
  id: 'protected-copy',
  summary: 'A copy of a protected file, under any name',
  explanation:
    'Finds the same bytes, a hard link, and a stripped or unstripped build of the same program (by its build id, or the hash of its code and data), ' +
    'also inside an archive or as a git blob. It is an error where the agent can read it, and else a warning. ' +
    'Set the mode in the step that adds the file (COPY --chmod=0111), or a lower layer keeps a readable copy.',
  needs: 'layers',
  run: (evidence) => [...copiesInFiles(evidence), ...copiesInGit(evidence)],
};
