// Long lists, shown a page at a time. Each has a name, under which the view keeps its length.
import { rememberView, state } from './address.js';
import { button, numberText } from './elements.js';

const PAGE = 50;
/** Gaps stand above the causes, so fewer are shown at first. */
const FIRST_PAGES = new Map([['gaps', 10]]);

const shownLength = (name) => state.lengths.get(name) ?? FIRST_PAGES.get(name) ?? PAGE;

export function extendTo(name, position) {
  if (position >= shownLength(name)) state.lengths.set(name, (Math.floor(position / PAGE) + 1) * PAGE);
}

/** The elements of the items that are shown, then a button for more. */
export function paged(name, entries, render, start = 0) {
  const end = shownLength(name);
  const showMore = (node) => {
    extendTo(name, end);
    const added = paged(name, entries, render, end);
    node.replaceWith(...added);
    (added[0].querySelector('summary, button') ?? added[0]).focus();
    rememberView();
  };
  const shown = entries.slice(start, end).map(render);
  const left = entries.length - end;
  return left > 0 ? [...shown, button(`Show more (${numberText(left)} left)`, showMore)] : shown;
}
