/** Which instruction of a Dockerfile made which step of an image's history. */

/** What tells an instruction in a history. */
export interface BuildStep {
  keyword: string;
  lastArgument: string;
  text: string;
}

const ADDS_FILES = ['RUN', 'COPY', 'ADD'];
const KEYWORD =
  /^(COPY|ADD|WORKDIR|ENV|ARG|LABEL|CMD|ENTRYPOINT|USER|EXPOSE|VOLUME|SHELL|HEALTHCHECK|ONBUILD|STOPSIGNAL|MAINTAINER) /;

const bare = (createdBy: string): string => createdBy.replace(/^[^#]*#\(nop\) +| # buildkit$/g, '').trim();
const keywordOf = (createdBy: string): string => KEYWORD.exec(bare(createdBy))?.[1] ?? 'RUN';
const essence = (command: string): string => command.replace(/^\s*#.*$/gm, '').replace(/[\s\\"',[\]]+/g, '');

/** The builders word a step differently, and fill in the variables of a COPY. A report shortens it. */
function isMadeBy(createdBy: string, { keyword, lastArgument: last, text }: BuildStep): boolean {
  if (keyword !== keywordOf(createdBy)) return false;
  const step = bare(createdBy);
  if (keyword !== 'RUN')
    return (
      last.includes('$') ||
      !last.startsWith('/') ||
      essence(step).replace(/\/$/, '').endsWith(essence(last).replace(/\/$/, ''))
    );
  // The shell and the build's arguments stand before the command.
  const command = essence(text.replace(/^\w+\s+(--\S+[\s\\]+)*/, ''));
  const [known = ''] = step.replace(/^.*? -c |^RUN /s, '').split(/\[redacted\]|…$/);
  return essence(step).endsWith(command) || essence(text).includes(essence(known).slice(0, 200));
}

/**
 * The position of the instruction that made each entry, from the top down. The first entry that no instruction explains
 * is the base's, and so are all below it.
 */
export function matchSteps<Entry extends { createdBy: string }>(
  entries: Entry[],
  steps: BuildStep[],
): Map<Entry, number> {
  const matched = new Map<Entry, number>();
  let end = steps.length;
  for (const entry of entries.toReversed().filter(({ createdBy }) => createdBy)) {
    end = steps.slice(0, end).findLastIndex((step) => isMadeBy(entry.createdBy, step));
    if (end < 0) break;
    matched.set(entry, end);
  }
  return matched;
}

/** The part of a history below the Dockerfile's first files. Empty where the history does not show all of its steps. */
export function historyOfBase<Entry extends { createdBy: string }>(history: Entry[], steps: BuildStep[]): Entry[] {
  // Builders drop and add settings, so those count only where the Dockerfile has nothing else.
  const addsFiles = steps.some(({ keyword }) => ADDS_FILES.includes(keyword));
  const counts = (keyword: string): boolean => !addsFiles || ADDS_FILES.includes(keyword);
  const own = steps.filter(({ keyword }) => counts(keyword));
  const entries = history.filter(({ createdBy }) => counts(keywordOf(createdBy)));
  const matched = [...matchSteps(entries, own).keys()];
  const lowest = matched.at(-1);
  return matched.length < own.length ? [] : history.slice(0, lowest && history.indexOf(lowest));
}
