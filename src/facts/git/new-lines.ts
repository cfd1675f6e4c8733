import { NeedleMatcher, squeeze } from '../../scan/needles.js';
import { LIMITS } from '../../util/limits.js';
import { MOST_OF_IT, TELLING_WEIGHT } from '../answers/matcher.js';
import { isVaried, sample } from '../answers/needle-list.js';
import type { Commit } from './format/objects.js';
import type { Graph } from './graph.js';

const LINE_LENGTH = { least: 12, most: 300 };

function linesOf(graph: Graph, blob: string | undefined): string[] {
  const data = blob ? graph.read(blob)?.data : undefined;
  if (!data || data.length > LIMITS.scriptBytes || data.includes(0)) return [];
  return data
    .toString()
    .split('\n')
    .map((line) => squeeze(line).slice(0, LINE_LENGTH.most))
    .filter((line) => line.length >= LINE_LENGTH.least && isVaried(line));
}

function isMostlyFound(lines: string[], found: Set<string>): boolean {
  const weightOf = (some: string[]): number => some.reduce((sum, line) => sum + line.length, 0);
  return weightOf(lines.filter((line) => found.has(line))) >= Math.max(TELLING_WEIGHT, MOST_OF_IT * weightOf(lines));
}

/** The versions of some files, and any other texts, that the agent is free to see. */
type KnownTexts = (paths: string[]) => AsyncIterable<Buffer | undefined>;

/** The lines that some commits add to each file. They tell a commit's code in any text, with no patch given. */
export class NewLines {
  private readonly needles: string[];
  private readonly matcher: NeedleMatcher;
  private old?: Promise<Set<string>>;

  private constructor(
    private readonly changes: { path: string; lines: string[] }[],
    private readonly known: KnownTexts,
  ) {
    this.needles = [...new Set(changes.flatMap(({ lines }) => lines))];
    this.matcher = new NeedleMatcher([{ key: 'lines', needles: this.needles }]);
  }

  static async of(commits: Commit[], graph: Graph, known: KnownTexts): Promise<NewLines> {
    const changes: NewLines['changes'] = [];
    for (const commit of commits) {
      const parent = graph.commits.get(commit.parents[0] ?? '');
      const seen = new Set<string>();
      const before = await graph.files(parent, seen);
      for (const [path, blob] of await graph.files(commit, seen)) {
        if (before.get(path) === blob) continue;
        const old = new Set(linesOf(graph, before.get(path)));
        changes.push({ path, lines: sample([...new Set(linesOf(graph, blob))].filter((line) => !old.has(line))) });
        await graph.pace();
      }
    }
    return new NewLines(changes, known);
  }

  /** The paths of the files whose new lines a text has. */
  async pathsIn(text: Buffer): Promise<string[]> {
    const found = new Set(this.foundIn(text));
    const candidates = this.changes.filter(({ lines }) => isMostlyFound(lines, found));
    if (candidates.length === 0) return [];
    this.old ??= this.oldLines();
    const old = await this.old;
    const isNew = (line: string): boolean => !old.has(line);
    return candidates.flatMap(({ path, lines }) => (isMostlyFound(lines.filter(isNew), found) ? path : []));
  }

  private foundIn(text: Buffer): string[] {
    const positions = new Map<string, Set<number>>();
    this.matcher.search(text, positions);
    return Array.from(positions.get('lines') ?? [], (at) => this.needles[at] as string);
  }

  /** A commit may move code, bring back an earlier version, or make a change that the image's build made too. */
  private async oldLines(): Promise<Set<string>> {
    const old = new Set<string>();
    for await (const text of this.known([...new Set(this.changes.map(({ path }) => path))]))
      for (const line of text ? this.foundIn(text) : []) old.add(line);
    return old;
  }
}
