/** A solution script often writes whole files. Each is an answer of its own, and so is what remains of the script. */
export function splitHeredocs(script: string): { files: { path: string; text: string }[]; rest: string[] } {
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
      files.push({ path, text: `${lines.slice(at + 1, end).join('\n')}\n` });
      at = end;
    }
  }
  return { files, rest };
}
