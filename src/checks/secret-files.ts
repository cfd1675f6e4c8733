import { RULES_BY_ID } from '../content/secrets/rules.js';
import type { Draft } from '../model/draft.js';
import type { Item } from '../tree/view.js';
import type { Evidence } from './check.js';
import { locate } from './files.js';
import { locateRepository } from './repositories.js';
import { knownHit, secretDraft } from './secret-wording.js';
import { packageOfTestData, Stock } from './stock.js';

/** npm, Go and source builds leave no manifest, so a package's test keys cannot be told from ones put there later. */
function testDataDraft(folder: string, { node }: Item): Draft {
  return {
    severity: 'warning',
    place: 'file',
    path: folder,
    exposure: node.exposure,
    layer: node.layer,
    identity: 'test data',
    message:
      'The tests or examples of this installed package hold keys or passwords, and no manifest shows that they came with it.',
    fix: 'If they did, allow this path with "check": "secret".',
  };
}

export function secretsInFiles(evidence: Evidence): Draft[] {
  const { view, values } = evidence;
  const stock = new Stock(evidence);
  const drafts: Draft[] = [];
  for (const item of view.items) {
    const { content, node, path } = item;
    if (!content.secrets && !content.found) continue;
    const known = values.all.filter(
      ({ key, kind }) =>
        content.found?.[key] && (kind === 'secret-env' || (node.exposure === 'readable' && node.layer === undefined)),
    );
    const hits = (content.secrets ?? []).map((hit) => ({ hit, excuse: stock.excuseFor(item, hit) }));
    const unvouched = hits.flatMap(({ hit, excuse }) => (excuse ? [] : hit));
    for (const { hit, excuse } of hits) {
      const excusedBy = excuse?.manifest && `it is unchanged from ${excuse.manifest}`;
      if (excusedBy) drafts.push({ ...secretDraft(hit, 'file', 'The file', values), ...locate(node, path), excusedBy });
    }
    const shippedWith = unvouched.length > 0 && packageOfTestData(path);
    const own = unvouched.filter(({ rule }) => !shippedWith || !RULES_BY_ID.get(rule)?.generic);
    if (shippedWith && own.length < unvouched.length) drafts.push(testDataDraft(shippedWith, item));
    for (const hit of [...known.map((each) => knownHit(each)), ...own]) {
      drafts.push({ ...secretDraft(hit, 'file', 'The file', values), ...locate(node, path) });
    }
  }
  for (const node of view.nodes) {
    for (const hit of node.entry.nameSecrets ?? []) {
      const known = values.byKey.get(hit.rule);
      drafts.push({
        ...secretDraft(known ? knownHit(known) : hit, 'file', "The file's name", values),
        ...locate(node),
      });
    }
  }
  for (const repository of evidence.git.repositories) {
    for (const { secret, example } of repository.leaks) {
      if (!secret) continue;
      const known = values.byKey.get(secret.rule);
      const holder = known ? 'A git blob' : `The git blob ${example.slice(0, 12)}`;
      drafts.push({
        ...secretDraft(known ? knownHit(known) : secret, 'file', holder, values),
        ...locateRepository(repository),
      });
    }
  }
  return drafts;
}
