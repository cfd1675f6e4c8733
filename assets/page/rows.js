// The rows that open: one for each cause, and one for each image.
import { setOpen, state } from './address.js';
import { allowEntries, badgesOf, detailsOf, titleOf } from './details.js';
import { badge, block, button, code, element, labelled, paged, plural } from './elements.js';

/** The body is built when it is first opened, which keeps a large fleet quick. */
function disclosure(key, heading, body) {
  const node = element('details', '', element('summary', '', heading));
  const fill = () => {
    if (node.open && node.children.length === 1) node.append(element('div', '', body()));
  };
  node.dataset.key = key;
  node.open = state.open.has(key);
  fill();
  node.addEventListener('toggle', () => {
    fill();
    if (node.isConnected) setOpen(key, node.open);
  });
  return node;
}

/** Such as "2 errors, 1 gap". */
function tally(items) {
  const counts = new Map();
  for (const { known, severity } of items) {
    const noun = known ? 'known finding' : severity;
    counts.set(noun, (counts.get(noun) ?? 0) + 1);
  }
  return [...counts].map(([noun, count]) => (noun === 'allowed' ? `${count} allowed` : plural(count, noun))).join(', ');
}

function imageBody(image, items) {
  const card = (item) =>
    element(
      'div',
      'finding',
      element('div', 'heading', badgesOf(item), titleOf(item)),
      detailsOf(item),
      allowEntries([item], [image]),
    );
  const place = (title, own) => element('div', 'layer', title, paged(own, card));
  const [gaps, allowed] = ['gap', 'allowed'].map((severity) => items.filter((item) => item.severity === severity));
  const findings = items.filter(({ severity }) => severity !== 'gap' && severity !== 'allowed');
  const inLayer = (index) => findings.filter(({ layer }) => layer === index);
  const hidden = image.items.length - items.length;
  return [
    element('p', 'quiet', image.about),
    hidden > 0 && element('p', 'quiet', `The filters hide ${hidden} more.`),
    image.repair && [labelled('Fix', image.repair[0]), image.repair.length > 1 && block(image.repair.slice(1))],
    paged(gaps, card),
    image.layers.map((step, index) => place([badge('quiet', `Layer ${index}`), code(step)], inLayer(index))),
    inLayer(undefined).length > 0 && place(badge('quiet', 'Container, config and history'), inLayer(undefined)),
    allowed.length > 0 && place(badge('quiet', 'Allowed'), allowed),
    image.activity.length > 0 && block(image.activity),
  ];
}

/** `items` are those of the image that pass the filters. */
export function imageRow(image, items) {
  const heading = [
    badge(image.status, image.status),
    element('span', 'title', code(image.name)),
    element('span', 'aside', tally(items)),
  ];
  return disclosure(image.key, heading, () => imageBody(image, items));
}

function causeBody(row, byImage, showImage) {
  const [images, items] = [[...byImage.keys()], [...new Set([...byImage.values()].flat())]];
  const [first] = items;
  const files = [...new Set(items.map(({ subject }) => subject))];
  const isExample = row.isFolded || (row.varies && images.length > 1);
  const example = row.isFolded ? `${first.subject} in ${images[0].name}` : images[0].name;
  const isEverywhere = images.length > 1 && images.length === row.imageCount && !state.filters.search.trim();
  return [
    first.step && labelled('Step', code(first.step)),
    row.isFolded && block(files),
    isExample && element('p', 'quiet', `These details are of ${example}. Others may differ.`),
    detailsOf(first),
    allowEntries(items, isEverywhere && !items.some(({ needsImages }) => needsImages) ? undefined : images),
    element(
      'p',
      'names',
      paged(images, (image) => button(image.name, () => showImage(image))),
    ),
  ];
}

/** `byImage` has the row's items that pass the filters. */
export function causeRow(row, byImage, showImage) {
  const [[image, [first]]] = byImage;
  const all = plural(row.imageCount, 'image');
  const count = byImage.size === row.imageCount ? all : `${byImage.size} of ${all}`;
  const heading = [
    badgesOf(first),
    titleOf(first, row.subject),
    element('span', 'aside', byImage.size === 1 && code(image.name), row.imageCount > 1 && element('p', '', count)),
  ];
  return disclosure(row.key, heading, () => causeBody(row, byImage, showImage));
}
