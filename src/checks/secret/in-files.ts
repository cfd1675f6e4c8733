import type { GitFacts, RepositoryFacts } from '../../facts/git/facts.js';
import type { Scene } from '../../facts/scene.js';
import type { FileNode, ImageFile } from '../../facts/view/file-tree.js';
import type { SecretHit } from '../../scan/entry.js';
import { isVendors } from '../../scan/secrets/rules.js';
import type { KnownValues } from '../../scan/secrets/values.js';
import { locate, locateFolder } from '../files.js';
import { type Doubt, type Excuse, Excuses, excuseInHistory } from './excuses.js';
import { type SecretDraft, secretDraft, valueHit } from './finding.js';
import { digestsOfProps, type Prop, propOf } from './props.js';

/** Makes a warning of a secret that is a prop of the task. */
type Weigh = (draft: SecretDraft, hit: SecretHit) => SecretDraft;

const hasSecretInName = ({ entry }: FileNode): boolean => entry.nameSecrets !== undefined;

function doubted(draft: SecretDraft, doubt: Doubt | Prop | undefined): SecretDraft {
  const { facts } = draft;
  return doubt && facts.kind === 'secret' ? { ...draft, severity: 'warning', facts: { ...facts, doubt } } : draft;
}

function excused(draft: SecretDraft, excuse: Excuse): SecretDraft[] {
  if (excuse === 'public') return [];
  return ['reason' in excuse ? { ...draft, excusedBy: excuse.reason } : doubted(draft, excuse.doubt)];
}

function secretsInFile(file: ImageFile, excuses: Excuses, values: KnownValues, weigh: Weigh): SecretDraft[] {
  const { content, node, path } = file;
  const draftOf = (hit: SecretHit): SecretDraft => ({
    ...secretDraft(hit, 'file', { subject: 'The file' }, values),
    ...locate(node, path),
  });
  const isMadeAtStart = node.exposure === 'readable' && node.layer === undefined;
  const known = values.all.filter(({ key, kind }) => content.found?.[key] && (kind === 'secret-env' || isMadeAtStart));
  const found = (content.secrets ?? []).flatMap((hit): SecretDraft | SecretDraft[] => {
    const excuse = excuses.excuseFor(file, hit);
    if (excuse) return excused(draftOf(hit), excuse);
    // With no manifest, a package's test keys cannot be told from ones put there later.
    const shippedWith = !isVendors(hit) && excuses.packageOfTestData(file);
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

function secretsInHistory(repository: RepositoryFacts, values: KnownValues): SecretDraft[] {
  return repository.leaks.flatMap((leak) => {
    const { secret, example } = leak;
    if (!secret) return [];
    const subject = example ? `The git object ${example.slice(0, 12)}` : 'A git object';
    const draft = { ...secretDraft(secret, 'file', { subject }, values), ...locateFolder(repository, repository.path) };
    const excuse = excuseInHistory(secret, leak);
    return excuse ? excused(draft, excuse) : draft;
  });
}

export function secretsInFiles({ view, values, taskView }: Scene, git: GitFacts, ownKeys: string[]): SecretDraft[] {
  const props = taskView && digestsOfProps(taskView, ownKeys);
  const weigh: Weigh = (draft, hit) => {
    const own = taskView && propOf(draft.path ?? '', hit, taskView, ownKeys);
    return doubted(draft, own ?? (props?.has(hit.digest) ? 'copy' : undefined));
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
    ...git.repositories.flatMap((repository) => secretsInHistory(repository, values)),
  ];
}
