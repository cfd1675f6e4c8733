// The report's data, and the part of it that passes the filters. src/report/formats/page-data.ts describes the data.

export const { items, rows, images, leadRemarks, remarks } = JSON.parse(document.getElementById('data').textContent);
export const STATUSES = ['failed', 'incomplete', 'passed'];
/** A failed image whose failing findings are all hidden by the filters. */
export const FAILED_ELSEWHERE = 'failed-elsewhere';

const IMAGE_ID = /^(?:sha256:)?([0-9a-f]{7,64})$/;

const searchText = (...parts) => parts.flat().join('\n').toLowerCase();

for (const item of items) {
  const { check, subject, message, step, fingerprint, evidence, log, parts, reason, entry } = item;
  item.text = searchText(check, subject, message, step, fingerprint, evidence, log, parts, reason, entry);
  item.grade = item.known ? `known ${item.severity}` : item.severity;
}
for (const image of images) {
  image.shortName = image.task ?? image.name;
  image.wholeNames = [image.name, image.shortName].map((name) => name.toLowerCase());
  image.text = searchText(image.name, image.aliases);
  image.items = image.items.map((at) => items[at]);
}
const names = new Set(images.flatMap(({ wholeNames }) => wholeNames));

export const worstFirst = images.toSorted((a, b) => STATUSES.indexOf(a.status) - STATUSES.indexOf(b.status));

function isNamed(image, word) {
  // A word that is an image's whole name means that image, not `task-10` as well.
  if (names.has(word)) return image.wholeNames.includes(word);
  const [, digits] = word.match(IMAGE_ID) ?? [];
  return image.text.includes(word) || (digits && image.ids.some(({ id }) => id.startsWith(`sha256:${digits}`)));
}

/**
 * Each image that passes, with those of its items that do and the status that these give it; and each row that has such
 * an item, with the items by image. Every word of the search has to be in the item or in the name of its image.
 */
export function select({ search, status, severity, check }) {
  const words = search.toLowerCase().match(/\S+/g) ?? [];
  const matches = [];
  for (const image of worstFirst.filter((each) => !status || each.status === status)) {
    const sought = words.filter((word) => !isNamed(image, word));
    const passing = image.items.filter(
      (item) =>
        (!severity || item.grade === severity) &&
        (!check || item.check === check) &&
        sought.every((word) => item.text.includes(word)),
    );
    if (passing.length === 0 && (severity || check || sought.length > 0)) continue;
    const isElsewhere = image.items.some(({ fails }) => fails) && !passing.some(({ fails }) => fails);
    matches.push([image, { items: passing, status: isElsewhere ? FAILED_ELSEWHERE : image.status }]);
  }
  matches.sort(([, a], [, b]) => (b.status === 'failed') - (a.status === 'failed'));
  const selected = { images: new Map(matches), rows: new Map() };
  for (const [image, match] of matches) {
    for (const item of match.items) {
      const row = rows[item.row];
      if (!selected.rows.has(row)) selected.rows.set(row, new Map());
      const byImage = selected.rows.get(row);
      if (!byImage.has(image)) byImage.set(image, []);
      byImage.get(image).push(item);
    }
  }
  return selected;
}
