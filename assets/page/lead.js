// What stands under the headline.
import { addressOfRow, rememberView } from './address.js';
import { byId, code, element, labelled, numberText, plural } from './elements.js';
import { images, items, leadRemarks, rows } from './selection.js';

/** The cause that fails the most images, and of equals the most important. Undefined where none fails two. */
function widestCause() {
  const failingRows = images
    .map((image) => new Set(image.items.filter(({ fails }) => fails).map(({ row }) => row)))
    .filter(({ size }) => size > 0);
  const counts = rows.map(() => 0);
  for (const positions of failingRows) for (const position of positions) counts[position]++;
  const count = counts.reduce((most, each) => Math.max(most, each), 0);
  if (count < 2) return undefined;
  const widest = counts.indexOf(count);
  return {
    row: rows[widest],
    check: items.find(({ row }) => row === widest).check,
    count,
    failed: failingRows.length,
    alone: failingRows.filter((positions) => positions.size === 1 && positions.has(widest)).length,
  };
}

function causeSentence({ row, check, count, failed, alone }) {
  const link = element('a', '', `${check} `, code(row.subject));
  link.href = addressOfRow(row.key);
  link.addEventListener('click', rememberView);
  const share = `${count === failed ? 'all' : `${numberText(count)} of the`} ${plural(failed, 'failed image')}`;
  const onlyCause = alone > 0 && ` For ${numberText(alone)} of them it is the only reason.`;
  return labelled('Fails the most images', link, ` is in ${share}.`, onlyCause);
}

export function showLead() {
  const widest = widestCause();
  if (widest) byId('lead').append(causeSentence(widest));
  byId('lead').append(...leadRemarks.map((remark) => element('p', '', remark)));
}
