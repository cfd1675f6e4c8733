// What the page says of one finding, gap or allowed item.
import { badge, block, button, code, element, labelled, plural, withCommands } from './elements.js';

export function badgesOf({ severity, known, proven }) {
  const className = known || severity === 'allowed' ? 'quiet' : severity;
  return badge(className, [known && 'known', proven && 'proven', severity].filter(Boolean).join(' '));
}

/** A gap and an allowed item give their reason without being opened. */
export function titleOf(item, subject = item.subject) {
  const reason = item.severity === 'gap' ? item.message : item.reason;
  return element('span', 'title', `${item.check} `, code(subject), reason && element('p', '', withCommands(reason)));
}

export function detailsOf({ severity, message, log, evidence, replay, facts, fix, entry, source, fingerprint }) {
  return [
    severity !== 'gap' && element('p', '', withCommands(message)),
    log && block(log),
    evidence && [labelled('Evidence'), block(evidence)],
    replay && [labelled('Replay, as the agent'), block(replay)],
    element('p', 'quiet', facts && `${facts} · `, 'fingerprint ', code(fingerprint)),
    fix && labelled('Fix', withCommands(fix)),
    entry && labelled(`Allowed by (${source})`, code(entry)),
  ];
}

export function allowCommand({ fingerprint }) {
  const command = `audit-cleanroom allow ${fingerprint} --report report.json --reason WHY`;
  return element('p', 'allow-command quiet', 'Or allow it in each image of this report that has it: ', code(command));
}

function imagesText(images) {
  if (!images) return 'all images';
  return images.length === 1 ? images[0].shortName : `these ${plural(images.length, 'image')}`;
}

/** The entries of "allow" that silence these items in these images, or with no `images` in all. */
export function allowEntries(items, images) {
  const subjects = [...new Set(items.flatMap(({ allow = [] }) => allow))];
  if (subjects.length === 0) return undefined;
  const isAnswer = items.some(({ needsImages }) => needsImages);
  const scopes = [...new Set(images?.map(({ scope, answerScope }) => (isAnswer && answerScope) || scope))];
  const scope = images ? `"images":${scopes.length === 1 ? scopes[0] : `[${scopes}]`},` : '';
  const text = subjects.map((subject) => `{${subject},${scope}"reason":""}`).join(',\n');
  const entries = code(text);
  const copy = async (node) => {
    getSelection().selectAllChildren(entries);
    // Where the browser refuses, the entries are at least selected.
    node.textContent = await (navigator.clipboard?.writeText(text) ?? Promise.reject()).then(
      () => 'Copied',
      () => 'Press Ctrl+C',
    );
  };
  const label = subjects.length === 1 ? 'Copy allow entry' : `Copy ${subjects.length} allow entries`;
  return element(
    'div',
    'allow',
    element('p', '', button(label, copy), ` for ${imagesText(images)}`),
    element('pre', '', entries),
  );
}
