// The page's building blocks. Text from an image reaches the page as text nodes only.

const PAGE = 50;
/** A command in backticks, or the one that ends a message. */
const COMMAND = /`(\w[\w-]* [^`]+)`|(?<= See: )(git .+)$/;

export const byId = (id) => document.getElementById(id);

export const plural = (count, noun) => `${count} ${noun}${count === 1 ? '' : 's'}`;

export function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.flat(Infinity).filter(Boolean));
  return node;
}

export const code = (text) => element('code', '', text);
export const badge = (className, text) => element('span', `badge ${className}`, text);
export const block = (lines) => element('pre', '', code(lines.join('\n')));
export const labelled = (label, ...children) => element('p', '', element('b', '', `${label}: `), children);

/** Each match splits the text in three: what precedes it, and its two groups. */
export const withCommands = (text) => text.split(COMMAND).map((part, at) => (part && at % 3 > 0 ? code(part) : part));

export function button(label, action) {
  const node = element('button', '', label);
  node.addEventListener('click', () => action(node));
  return node;
}

/** The elements of the first items and of those that are pinned, then a button for more. */
export function paged(items, render, { size = PAGE, isPinned = () => false } = {}) {
  const isShown = (item, at) => at < size || isPinned(item);
  const rest = items.filter((item, at) => !isShown(item, at));
  const showMore = (node) => {
    const added = paged(rest, render);
    node.replaceWith(...added);
    (added[0].querySelector('summary, button') ?? added[0]).focus();
  };
  const shown = items.filter(isShown).map(render);
  return rest.length > 0 ? [...shown, button(`Show more (${rest.length} left)`, showMore)] : shown;
}
