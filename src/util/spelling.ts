function editDistance(a: string, b: string): number {
  let row = Array.from({ length: b.length + 1 }, (_, column) => column);
  for (const [line, letter] of [...a].entries()) {
    const next = [line + 1];
    for (let at = 0; at < b.length; at++) {
      next.push(Math.min((row[at] ?? 0) + Number(letter !== b[at]), (row[at + 1] ?? 0) + 1, (next[at] ?? 0) + 1));
    }
    row = next;
  }
  return row[b.length] ?? 0;
}

/** The known word that this one is probably a slip for. */
export function nearest(word: string, known: string[], mostEdits = Math.max(2, word.length / 2)): string | undefined {
  const simple = (text: string): string => text.toLowerCase().replace(/[-_ ]/g, '').slice(0, 100);
  const ranked = known.map((each) => ({ each, distance: editDistance(simple(word), simple(each)) }));
  const best = ranked.sort((a, b) => a.distance - b.distance)[0];
  return best && best.distance <= mostEdits ? best.each : undefined;
}

/** A hint such as ` Did you mean "watch"?`, or nothing where no known word is near. */
export function didYouMean(word: string, known: string[]): string {
  const likely = nearest(word, known);
  return likely ? ` Did you mean "${likely}"?` : '';
}
