/** `*` stands for any text. It takes linear time, as the text comes from an image. */
export function matchesWildcard(pattern: string, text: string): boolean {
  const [first = '', ...middle] = pattern.split('*');
  const last = middle.pop();
  if (last === undefined) return pattern === text;
  if (!text.startsWith(first)) return false;
  let at = first.length;
  for (const part of middle) {
    const found = text.indexOf(part, at);
    if (found < 0) return false;
    at = found + part.length;
  }
  return text.length - last.length >= at && text.endsWith(last);
}

/** For lists such as `PORT,DB_*,-DB_PASSWORD`. A negation wins wherever it stands. */
export function nameIsListed(patterns: string[], name: string): boolean {
  const negated = patterns.some((pattern) => /^[-!]/.test(pattern) && matchesWildcard(pattern.slice(1), name));
  return !negated && patterns.some((pattern) => matchesWildcard(pattern, name));
}
