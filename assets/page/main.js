// Fills the page from the address, and answers its controls.
import { FILTERS, readAddress, setFilter, setOpen, state } from './address.js';
import { byId, element, paged } from './elements.js';
import { causeRow, imageRow } from './rows.js';
import { images, items, remarks, rows, STATUSES, select, worstFirst } from './selection.js';

/** Gaps stand above the causes, so fewer are shown at first. */
const FIRST_ROWS = { gaps: 10 };
const LARGE_FLEET = 500;

const squares = new Map(worstFirst.map((image) => [image, element('i', image.status)]));

function showList(id, shown, total, render) {
  const isPinned = ({ key }) => state.open.has(key);
  const none = element('p', 'quiet', total > 0 ? 'Nothing matches.' : 'None.');
  byId(`${id}-count`).textContent = shown.length === total ? total : `${shown.length} of ${total}`;
  byId(id).replaceChildren(...(shown.length > 0 ? paged(shown, render, { size: FIRST_ROWS[id], isPinned }) : [none]));
  byId(id).parentElement.hidden = id === 'gaps' && shown.length === 0;
}

function showFleet(shown) {
  for (const [image, square] of squares) square.classList.toggle('filtered', !shown.has(image));
  const entries = STATUSES.map((status) => {
    const count = [...shown.keys()].filter((image) => image.status === status).length;
    return element('span', '', element('i', status), `${count} ${status}`);
  });
  const hidden = images.length - shown.size;
  if (hidden > 0) entries.push(element('span', '', element('i', 'filtered'), `${hidden} filtered out`));
  byId('legend').replaceChildren('Each square is an image:', ...entries);
}

function showAll() {
  const selected = select(state.filters);
  for (const section of ['gaps', 'causes', 'allowed']) {
    const own = rows.filter((row) => row.section === section);
    const shown = own.filter((row) => selected.rows.has(row));
    showList(section, shown, own.length, (row) => causeRow(row, selected.rows.get(row), showImage));
  }
  showList('images', [...selected.images.keys()], images.length, (image) =>
    imageRow(image, selected.images.get(image)),
  );
  showFleet(selected.images);
}

function goTo(node) {
  node?.focus({ preventScroll: true });
  node?.scrollIntoView();
}

const summaryOf = (key) => [...document.querySelectorAll('details')].find((row) => row.dataset.key === key)?.firstChild;

function showImage(image) {
  setOpen(image.key, true);
  showAll();
  goTo(summaryOf(image.key));
}

function showAddress() {
  readAddress();
  for (const name of FILTERS) {
    byId(name).value = state.filters[name];
    // A list does not take a value that this report lacks, as from another report's link.
    state.filters[name] = byId(name).value;
  }
  showAll();
}

const choices = {
  status: STATUSES,
  severity: ['error', 'warning', 'note', 'gap', 'allowed'].filter((each) =>
    items.some(({ severity }) => severity === each),
  ),
  check: [...new Set(items.map(({ check }) => check))].sort(),
};
for (const [name, values] of Object.entries(choices)) byId(name).append(...values.map((value) => new Option(value)));
for (const [image, square] of squares) {
  square.title = `${image.name}: ${image.status}`;
  square.addEventListener('click', () => square.classList.contains('filtered') || showImage(image));
  byId('fleet').append(square);
}
byId('fleet').classList.toggle('large', images.length > LARGE_FLEET);
byId('remarks').append(...remarks.map((remark) => element('p', '', remark)));

for (const link of document.querySelectorAll('nav a')) {
  link.addEventListener('click', (event) => {
    // Following the link would replace the state in the address.
    event.preventDefault();
    goTo(byId(link.hash.slice(1)).previousElementSibling);
  });
}
document.addEventListener('input', ({ target }) => {
  setFilter(target.id, target.value);
  showAll();
});
document.addEventListener('keydown', (event) => {
  if (event.key !== '/' || event.target === byId('search')) return;
  event.preventDefault();
  byId('search').select();
});
addEventListener('popstate', showAddress);
showAddress();
goTo(summaryOf([...state.open].at(-1)));
