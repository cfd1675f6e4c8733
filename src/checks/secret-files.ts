import type { Draft } from '../model/draft.js';
import type { Evidence } from './check.js';
import { locate } from './files.js';
import { knownHit, secretDraft } from './secret-wording.js';
import { Stock } from './stock.js';

export function secretsInFiles(evidence: Evidence): Draft[] {
  const { view, values } = evidence;
  const stock = new Stock(evidence);
  const drafts: Draft[] = [];
  for (const item of view.items) {
    const { content, node, path } = item;
    if (!content.secrets && !content.found) continue;
    const known = values.all.filter(
      ({ key, kind }) => content.found?.[key] && (kind === 'secret-env' || node.exposure === 'readable'),
    );
    const own = (content.secrets ?? []).filter((hit) => !stock.vouchesFor(item, hit));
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
  return drafts;
}
