// Fills the page from the address, and answers its controls.
import { FILTERS, readAddress, rememberView, restoreFocus, setFilter, setOpen, state } from './address.js';
import { byId, element, numberText } from './elements.js';
import { buildFleet, showFleet } from './fleet.js';
import { showLead } from './lead.js';
import { extendTo, paged } from './paging.js';
import { causeRow, imageRow, summaryOfRow } from './rows.js';
import { images, items, remarks, rows, STATUSES, select } from './selection.js';

const GRADES = ['error', 'warning', 'note', 'known error', 'known warning', 'known note', 'gap', 'allowed'];
const HIDDEN_IF_EMPTY = ['gaps', 'allowed'];

/** The lists grow until they have the rows whose keys are `wanted`. */
function showAll(wanted = new Set()) {
  const showList = (id, shown, total, render) => {
    extendTo(
      id,
      shown.findLastIndex(({ key }) => wanted.has(key)),
    );
    const none = element('p', 'quiet', total > 0 ? 'Nothing matches.' : 'None.');
    byId(`${id}-count`).textContent = [...new Set([shown.length, total])].map(numberText).join(' of ');
    byId(id).replaceChildren(...(shown.length > 0 ? paged(id, shown, render) : [none]));
    const isHidden = shown.length === 0 && HIDDEN_IF_EMPTY.includes(id);
    for (const node of [byId(id).parentElement, ...document.querySelectorAll(`nav [href="#${id}"]`)])
      node.hidden = isHidden;
  };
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
  node.focus({ preventScroll: true });
  node.scrollIntoView();
  rememberView();
}

function showImage(image) {
  setOpen(image.key, true);
  showAll(new Set([image.key]));
  goTo(summaryOfRow(image.key));
}

function showAddress() {
  const { saved, linkedKey } = readAddress();
  for (const name of FILTERS) {
    byId(name).value = state.filters[name];
    // A list does not take a value that this report lacks, as from another report's link.
    state.filters[name] = byId(name).value;
  }
  if (saved) {
    showAll();
    if (saved.focus) restoreFocus(saved.focus);
    return;
  }
  showAll(linkedKey ? state.open : undefined);
  const linked = summaryOfRow(linkedKey);
  if (linked) goTo(linked);
  else scrollTo(0, 0);
  rememberView();
}

/** The lists change their lengths, so a reader who has scrolled into one is kept at its start. */
function applyFilter({ target }) {
  const current = [...document.querySelectorAll('section:not([hidden])')].findLast(
    (section) => scrollY > 0 && section.getBoundingClientRect().top < innerHeight / 4,
  );
  setFilter(target.id, target.value);
  showAll();
  current?.scrollIntoView();
}

const choices = {
  status: STATUSES,
  severity: GRADES.filter((each) => items.some(({ grade }) => grade === each)),
  check: [...new Set(items.map(({ check }) => check))].sort(),
};
for (const [name, values] of Object.entries(choices)) byId(name).append(...values.map((value) => new Option(value)));
showLead();
buildFleet(showImage);
byId('remarks').append(...remarks.map((remark) => element('p', '', remark)));
for (const node of document.querySelectorAll('footer, nav [href="#remarks"]')) node.hidden = remarks.length === 0;

for (const link of document.querySelectorAll('nav a')) {
  link.addEventListener('click', (event) => {
    // Following the link would replace the state in the address.
    event.preventDefault();
    goTo(byId(link.hash.slice(1)).previousElementSibling);
  });
}
document.addEventListener('input', applyFilter);
document.addEventListener('keydown', (event) => {
  if (event.key !== '/' || event.target === byId('search')) return;
  event.preventDefault();
  byId('search').select();
});
addEventListener('popstate', showAddress);
showAddress();
