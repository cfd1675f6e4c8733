// The page's building blocks. Text from an image reaches the page as text nodes only.

/** A command in backticks, or the one that ends a message. */
const COMMAND = /`(\w[\w-]* [^`]+)`|(?<= See: )(git .+)$/;

export const byId = (id) => document.getElementById(id);

export const numberText = (count) => count.toLocaleString('en-US');
export const plural = (count, noun) => `${numberText(count)} ${noun}${count === 1 ? '' : 's'}`;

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
