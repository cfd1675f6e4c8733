// The view: the filters and the open rows are in the address, so that a link has them. The lists' lengths and the
// keyboard's focus are in the history's entry, for a reload and Back. The browser restores the scrolling.
import { byId } from './elements.js';

export const FILTERS = ['search', 'status', 'severity', 'check'];

export const state = { filters: {}, open: new Set(), lengths: new Map() };

let lastChanged;
let shownEntryId;

/**
 * Gives what was `saved` of a view that the reader returns to, and else the key of the row that a link leads to. That is
 * the last parameter, where this is no filter.
 */
export function readAddress() {
  // A link to the address that is shown already keeps its entry.
  const saved = history.state?.id === shownEntryId ? undefined : history.state;
  const parameters = new URLSearchParams(location.hash.slice(1));
  state.filters = Object.fromEntries(FILTERS.map((name) => [name, parameters.get(name) ?? '']));
  state.open = new Set(parameters.getAll('open'));
  state.lengths = new Map(saved?.lengths);
  lastChanged = undefined;
  shownEntryId = saved?.id ?? Math.random();
  const [name, key] = [...parameters].at(-1) ?? [];
  return saved ? { saved } : { linkedKey: name === 'open' ? key : undefined };
}

export const addressOfRow = (key) => `#${new URLSearchParams({ open: key })}`;

/** The focus is noted by its position, since the rows are built anew. */
function historyEntry() {
  const around = document.activeElement.closest('[id]');
  const position = around && [...around.querySelectorAll('*')].indexOf(document.activeElement);
  return { id: shownEntryId, lengths: state.lengths, focus: around && { id: around.id, position } };
}

export const rememberView = () => history.replaceState(historyEntry(), '');

export function restoreFocus({ id, position }) {
  const around = byId(id);
  (around?.querySelectorAll('*')[position] ?? around)?.focus({ preventScroll: true });
}

/** Each change is a step for Back, and so is all that was typed at one go. */
function changeView(changed, apply) {
  const isSameStep = changed === 'search' && lastChanged === 'search';
  if (!isSameStep) {
    rememberView();
    shownEntryId = Math.random();
  }
  apply();
  const filters = Object.entries(state.filters).filter(([, value]) => value);
  const open = [...state.open].map((key) => ['open', key]);
  const hash = `#${new URLSearchParams(changed === 'opened' ? [...filters, ...open] : [...open, ...filters])}`;
  if (isSameStep) history.replaceState(historyEntry(), '', hash);
  else history.pushState(historyEntry(), '', hash);
  lastChanged = changed;
}

export function setFilter(name, value) {
  changeView(name, () => {
    state.filters[name] = value;
    state.lengths.clear();
  });
}

/** A row that is open already becomes the one that the address leads to. */
export function setOpen(key, isOpen) {
  changeView(isOpen ? 'opened' : 'closed', () => {
    state.open.delete(key);
    if (isOpen) state.open.add(key);
  });
}
