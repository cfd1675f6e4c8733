interface Heredoc {
  path: string;
  text: string;
  /** Its first and last line, from 1. */
  from: number;
  to: number;
}

/** The files that a text writes out in full, and what remains of it. It goes by lines, since the text may be prose around a script. */
export function splitHeredocs(script: string): { files: Heredoc[]; rest: string[] } {
  const files = [];
  const rest: string[] = [];
  const lines = script.split(/\r?\n/);
  for (let at = 0; at < lines.length; at++) {
    const line = lines[at] as string;
    const tag = /<<-? ?['"\\]?(\w+)/.exec(line)?.[1];
    const path = tag && /(?:>|\btee )\s*['"]?([^\s'"<>&|;]+)/.exec(line)?.[1];
    const end = path ? lines.indexOf(tag, at + 1) : -1;
    if (!path || end < 0) rest.push(line);
    else {
      files.push({ path, text: `${lines.slice(at + 1, end).join('\n')}\n`, from: at + 2, to: end });
      at = end;
    }
  }
  return { files, rest };
}
