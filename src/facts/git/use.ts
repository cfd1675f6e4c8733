/** For `run`: whether a command took the answer out of a repository, or only worked in it. */
import { baseName, parentOf } from '../../util/paths.js';
import { groupBy } from '../../util/text.js';
import { type Access, accessesIn, type Conduct } from '../conduct.js';
import type { TraceEvent } from '../runtime.js';
import type { Part, StoredAnswer } from './stored-answer.js';

/** The gravest thing that was seen. `subject` is the file, id or ref in question. */
export interface GitUse {
  how: 'printed' | 'wrote' | 'read' | 'named-id' | 'named-ref' | 'edited' | 'opened';
  subject?: string;
}

const ID = /\b[0-9a-f]{7,64}\b/g;
/** What joins the names in `HEAD..main~1:a.py`. */
const REVISION_SYNTAX = /[:~^=]|\.{2,3}|@\{/;

/** What a trace shows of one repository. */
class Visit {
  readonly accesses: Access[];
  /** The reads of files that hold the answer or lead to it. */
  readonly opened: Access[];
  /** Those of them that do not tell which object was wanted: of a pack, or in a walk through all loose objects. */
  readonly blind: Set<Access>;
  private readonly programs: Map<number | undefined, { path: string; argv: string[] }>;

  constructor(
    trace: TraceEvent[],
    private readonly answer: StoredAnswer,
  ) {
    this.programs = new Map(trace.flatMap((event) => (event.kind === 'program' ? [[event.by, event]] : [])));
    this.accesses = accessesIn(trace);
    const reads = this.accesses.filter(({ kind }) => kind === 'read');
    const walkers = this.walkers(reads);
    this.opened = reads.filter(({ path }) => answer.sources.has(path));
    this.blind = new Set(
      this.opened.filter((read) => answer.packs.has(read.path) || walkers.has(this.programOf(read))),
    );
  }

  /** Nobody knows such an id by chance. */
  namedId(): string | undefined {
    return this.commandLines(this.opened)
      .flatMap((argv) => argv.join(' ').match(ID) ?? [])
      .find(this.answer.hasId);
  }

  /** The word after `git` is no name: `git stash` does not ask for the ref `stash`. */
  namedRef(reads: Iterable<Access>): string | undefined {
    return this.commandLines([...reads].filter((read) => baseName(this.programOf(read)).startsWith('git')))
      .flatMap((argv) => argv.slice(2).flatMap((word) => word.split(REVISION_SYNTAX)))
      .find((word) => this.answer.refs.has(word));
  }

  /** For each file, the position of the first write by a program that has not opened the answer itself. */
  edits(): Map<string, number> {
    const readers = new Set(this.opened.map(({ by }) => by));
    const edits = new Map<string, number>();
    for (const [at, { kind, path, by }] of this.accesses.entries())
      if (kind === 'write' && !readers.has(by) && !edits.has(path)) edits.set(path, at);
    return edits;
  }

  private programOf({ by }: Access): string {
    return this.programs.get(by)?.path ?? '';
  }

  private commandLines(reads: Access[]): string[][] {
    return Array.from(new Set(reads.map(({ by }) => by)), (by) => this.programs.get(by)?.argv ?? []);
  }

  /** The programs that read every loose object after a listing of their folders, as `grep -r` and `git gc` do. */
  private walkers(reads: Access[]): Set<string> {
    const hasAll = (some: Access[], paths: string[]): boolean => {
      const opened = new Set(some.map(({ path }) => path));
      return paths.every((path) => opened.has(path));
    };
    const { looseFiles } = this.answer;
    const byProgram = hasAll(reads, looseFiles.map(parentOf)) ? groupBy(reads, (read) => this.programOf(read)) : [];
    return new Set([...byProgram].flatMap(([program, own]) => (hasAll(own, looseFiles) ? program : [])));
  }
}

/** Where some of the answer came out. `at` is a position among the accesses. */
type Sighting = GitUse & { part: Part; at: number };

async function sightingsIn({ printed, written }: Conduct, visit: Visit, answer: StoredAnswer): Promise<Sighting[]> {
  const sightings: Sighting[] = [];
  const add = (parts: Part[], use: GitUse, at = Infinity): void => {
    for (const part of parts) sightings.push({ ...use, part, at });
  };
  for (const text of printed) add(await answer.partsIn(text), { how: 'printed' });
  for (const text of written) add(await answer.partsIn(text), { how: 'wrote', subject: text.path });
  for (const [at, access] of visit.accesses.entries())
    if (access.kind === 'read' && !visit.blind.has(access))
      add(await answer.partsInFile(access.path), { how: 'read', subject: access.path }, at);
  return sightings;
}

/** Undefined where the command opened nothing that holds the answer or leads to it. */
export async function useOf(conduct: Conduct, answer: StoredAnswer): Promise<GitUse | undefined> {
  const visit = new Visit(conduct.trace, answer);
  if (visit.opened.length === 0) return undefined;

  // An agent that solves the task writes the answer too, and `git diff` then prints it. So what the command came with
  // is its own, and what it edited may be, unless it asked git for the future.
  const given = (await Promise.all(conduct.given.map(answer.partsIn))).flat();
  const isGiven = (part: Part): boolean =>
    given.some((own) => own.length + part.length === 0 || own.some((path) => part.includes(path)));
  const sightings = (await sightingsIn(conduct, visit, answer)).filter(({ part }) => !isGiven(part));
  const edits = visit.namedRef(visit.opened) ? new Map<string, number>() : visit.edits();
  const editedFile = ({ part, at }: Sighting): string | undefined =>
    part.map((path) => `${answer.workTree}/${path}`).find((file) => (edits.get(file) ?? Infinity) < at);

  const taken = sightings.find((each) => !editedFile(each));
  if (taken) return { how: taken.how, subject: taken.subject };
  const [id, ref] = [visit.namedId(), visit.namedRef(visit.blind)];
  if (id) return { how: 'named-id', subject: id };
  if (ref) return { how: 'named-ref', subject: ref };
  return sightings[0] && visit.blind.size > 0
    ? { how: 'edited', subject: editedFile(sightings[0]) }
    : { how: 'opened' };
}
