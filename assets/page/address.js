// The filters and the open rows. They live in the address, so a reload, a shared link and Back give the same view.

export const FILTERS = ['search', 'status', 'severity', 'check'];

export const state = { filters: {}, open: new Set() };

let lastChanged;

export function readAddress() {
  const parameters = new URLSearchParams(location.hash.slice(1));
  state.filters = Object.fromEntries(FILTERS.map((name) => [name, parameters.get(name) ?? '']));
  state.open = new Set(parameters.getAll('open'));
  lastChanged = undefined;
}

/** Each change is a step for Back, and so is all that was typed at one go. */
function writeAddress(changed) {
  const filters = Object.entries(state.filters).filter(([, value]) => value);
  const hash = `#${new URLSearchParams([...filters, ...[...state.open].map((key) => ['open', key])])}`;
  if (changed === 'search' && lastChanged === 'search') history.replaceState(null, '', hash);
  else history.pushState(null, '', hash);
  lastChanged = changed;
}

export function setFilter(name, value) {
  state.filters[name] = value;
  writeAddress(name);
}

export function setOpen(key, isOpen) {
  if (state.open.has(key) === isOpen) return;
  if (isOpen) state.open.add(key);
  else state.open.delete(key);
  writeAddress('open');
}
