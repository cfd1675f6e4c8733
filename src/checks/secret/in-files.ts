import type { Scene } from '../../evidence/scene.js';
import type { FileNode } from '../../filesystem/file-tree.js';
import type { ImageFile } from '../../filesystem/view.js';
import type { SecretHit } from '../../model/entry.js';
import type { GitFacts } from '../../model/inspection.js';
import { RULES_BY_ID } from '../../secrets/rules.js';
import type { KnownValues } from '../../secrets/values.js';
import { locate, locateFolder } from '../files.js';
import { Excuses } from './excuses.js';
import { type SecretDraft, secretDraft, valueHit } from './finding.js';
import { keysOfProps, type Prop, propOf } from './props.js';

/** Makes a warning of a secret that is a prop of the task. */
type Weigh = (draft: SecretDraft, hit: SecretHit) => SecretDraft;

const hasSecretInName = ({ entry }: FileNode): boolean => entry.nameSecrets !== undefined;

function secretsInFile(file: ImageFile, excuses: Excuses, values: KnownValues, weigh: Weigh): SecretDraft[] {
  const { content, node, path } = file;
  const draftOf = (hit: SecretHit): SecretDraft => ({
    ...secretDraft(hit, 'file', { subject: 'The file' }, values),
    ...locate(node, path),
  });
  const isMadeAtStart = node.exposure === 'readable' && node.layer === undefined;
  const known = values.all.filter(({ key, kind }) => content.found?.[key] && (kind === 'secret-env' || isMadeAtStart));
  const found = (content.secrets ?? []).flatMap((hit): SecretDraft | never[] => {
    const excuse = excuses.excuseFor(file, hit);
    if (excuse) return excuse.manifest ? { ...draftOf(hit), excusedBy: `it is unchanged from ${excuse.manifest}` } : [];
    // With no manifest, a package's test keys cannot be told from ones put there later.
    const shippedWith = RULES_BY_ID.get(hit.rule)?.generic && excuses.packageOfTestData(file);
    return shippedWith
      ? {
          ...locateFolder(node, shippedWith),
          severity: 'warning',
          identity: 'test data',
          passwords: hit.passwords,
          facts: { kind: 'test-data' },
        }
      : weigh(draftOf(hit), hit);
  });
  return [...known.map(({ key }) => draftOf(valueHit(key))), ...found];
}

export function secretsInFiles({ view, values, task }: Scene, git: GitFacts, ownKeys: string[]): SecretDraft[] {
  const propKeys = task ? keysOfProps(task, ownKeys) : new Map<string, Prop>();
  const weigh: Weigh = (draft, hit) => {
    const { path = '' } = draft;
    const prop =
      task && (propOf({ path, node: view.tree.lookup(path) }, hit, task, ownKeys) ?? propKeys.get(hit.digest));
    return prop && draft.facts.kind === 'secret'
      ? { ...draft, severity: 'warning', facts: { ...draft.facts, prop } }
      : draft;
  };
  const excuses = new Excuses(view, git);
  return [
    ...view.marked
      .filter(({ content }) => content.secrets || content.found)
      .flatMap((file) => secretsInFile(file, excuses, values, weigh)),
    ...view.nodes.having(hasSecretInName).flatMap(
      (node) =>
        node.entry.nameSecrets?.map((hit) => ({
          ...secretDraft(hit, 'file', { subject: "The file's name or header" }, values),
          ...locate(node),
        })) ?? [],
    ),
    ...git.repositories.flatMap((repository) =>
      repository.leaks.flatMap(({ secret, example }) => {
        const subject = example ? `The git blob ${example.slice(0, 12)}` : 'A git blob';
        return secret
          ? weigh(
              { ...secretDraft(secret, 'file', { subject }, values), ...locateFolder(repository, repository.path) },
              secret,
            )
          : [];
      }),
    ),
  ];
}
