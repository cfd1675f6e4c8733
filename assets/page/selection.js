// The report's data, and the part of it that passes the filters. src/report/formats/page-data.ts describes the data.

export const { items, rows, images, remarks } = JSON.parse(document.getElementById('data').textContent);
export const STATUSES = ['failed', 'incomplete', 'passed'];

const searchText = (...parts) => parts.flat().join('\n').toLowerCase();

for (const item of items) {
  const { check, subject, message, step, fingerprint, evidence, log, parts, reason, entry } = item;
  item.text = searchText(check, subject, message, step, fingerprint, evidence, log, parts, reason, entry);
}
for (const image of images) {
  image.text = searchText(image.name, image.aliases);
  image.items = image.items.map((at) => items[at]);
}
const names = new Set(images.map(({ name }) => name.toLowerCase()));

export const worstFirst = images.toSorted((a, b) => STATUSES.indexOf(a.status) - STATUSES.indexOf(b.status));

/** A word that is an image's whole name means that image, not `task-10` as well. */
const isNamed = (image, word) => (names.has(word) ? image.name.toLowerCase() === word : image.text.includes(word));

/**
 * Each image that passes, with those of its items that do; and each row that has such an item, with the items by image.
 * Every word of the search has to be in the item or in the name of its image.
 */
export function select({ search, status, severity, check }) {
  const words = search.toLowerCase().match(/\S+/g) ?? [];
  const selected = { images: new Map(), rows: new Map() };
  for (const image of worstFirst.filter((each) => !status || each.status === status)) {
    const sought = words.filter((word) => !isNamed(image, word));
    const passing = image.items.filter(
      (item) =>
        (!severity || item.severity === severity) &&
        (!check || item.check === check) &&
        sought.every((word) => item.text.includes(word)),
    );
    if (passing.length > 0 || !(severity || check || sought.length > 0)) selected.images.set(image, passing);
    for (const item of passing) {
      const row = rows[item.row];
      if (!selected.rows.has(row)) selected.rows.set(row, new Map());
      const byImage = selected.rows.get(row);
      if (!byImage.has(image)) byImage.set(image, []);
      byImage.get(image).push(item);
    }
  }
  return selected;
}
