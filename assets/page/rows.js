// The rows that open: one for each cause, and one for each image.
import { setOpen, state } from './address.js';
import { allowCommand, allowEntries, badgesOf, detailsOf, titleOf } from './details.js';
import { badge, block, button, byId, code, element, labelled, numberText, plural } from './elements.js';
import { imageBody } from './image-body.js';
import { paged } from './paging.js';
import { FAILED_ELSEWHERE } from './selection.js';

const rowId = (key) => `row:${key}`;

export const summaryOfRow = (key) => key && byId(rowId(key))?.firstChild;

/** The body is built when it is first opened, which keeps a large fleet quick. */
function disclosure(key, heading, body) {
  const node = element('details', '', element('summary', '', heading));
  const fill = () => {
    if (node.open && node.children.length === 1) node.append(element('div', '', body()));
  };
  node.id = rowId(key);
  node.open = state.open.has(key);
  fill();
  node.addEventListener('toggle', () => {
    fill();
    if (node.isConnected && node.open !== state.open.has(key)) setOpen(key, node.open);
  });
  return node;
}

/** Such as "2 errors, 1 gap". */
function tally(items) {
  const counts = new Map();
  for (const { grade, proven, known } of items) {
    const noun = proven && !known ? `proven ${grade}` : grade;
    counts.set(noun, (counts.get(noun) ?? 0) + 1);
  }
  return [...counts].map(([noun, count]) => (noun === 'allowed' ? `${count} allowed` : plural(count, noun))).join(', ');
}

/** `items` are those of the image that pass the filters, and `status` is what they give it. */
export function imageRow(image, { items, status }) {
  const heading = [
    badge(image.status, image.status),
    element(
      'span',
      'title',
      code(image.shortName),
      image.shortId && [' ', element('code', 'id', image.shortId)],
      image.task && element('p', 'quiet', code(image.name)),
      image.repair && element('p', 'quiet', image.repair.outcome),
    ),
    element('span', 'aside', tally(items), status === FAILED_ELSEWHERE && element('p', '', 'fails on other findings')),
  ];
  return disclosure(image.key, heading, () => imageBody(image, items));
}

function causeBody(row, byImage, showImage) {
  const [images, items] = [[...byImage.keys()], [...new Set([...byImage.values()].flat())]];
  const [first] = items;
  const files = [...new Set(items.map(({ subject }) => subject))];
  const isExample = row.isFolded || (row.varies && images.length > 1);
  const example = row.isFolded ? `${first.subject} in ${images[0].shortName}` : images[0].shortName;
  const isEverywhere = images.length > 1 && images.length === row.imageCount && !state.filters.search.trim();
  return [
    first.step && labelled('Step', code(first.step)),
    row.isFolded && block(files),
    isExample && element('p', 'quiet', `These details are of ${example}. Others may differ.`),
    detailsOf(first),
    allowEntries(items, isEverywhere && !items.some(({ needsImages }) => needsImages) ? undefined : images),
    first.allow && !row.isFolded && allowCommand(first),
    element(
      'p',
      'names',
      element('b', '', 'In: '),
      paged(`images of ${row.key}`, images, (image) => button(image.shortName, () => showImage(image))),
    ),
  ];
}

/** `byImage` has the row's items that pass the filters. */
export function causeRow(row, byImage, showImage) {
  const [[image, [first]]] = byImage;
  const all = plural(row.imageCount, 'image');
  const count = byImage.size === row.imageCount ? all : `${numberText(byImage.size)} of ${all}`;
  const heading = [
    badgesOf(first),
    titleOf(first, row.subject),
    element(
      'span',
      'aside',
      byImage.size === 1 && code(image.shortName),
      row.imageCount > 1 && element('p', '', count),
    ),
  ];
  return disclosure(row.key, heading, () => causeBody(row, byImage, showImage));
}
