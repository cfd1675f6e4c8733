import type { EntryTable } from '../../scan/entry-table.js';
import type { Agent } from './agent.js';
import { descend, type FileTree } from './file-tree.js';
import { mergeLayers } from './layers.js';
import { View } from './view.js';

/** The lowest layers of some images, merged, with what one agent can read. Its nodes are shared, and never change. */
export interface Base {
  tree: FileTree;
  agent: Agent;
}

/** All bases together hold no more entries than this. */
const MOST_ENTRIES = 200_000;
const MOST_BASES = 8;
/** A longer base is made only where it has so many times the entries of the one that was used. */
const WORTHWHILE_GROWTH = 1.25;

const entriesIn = (layers: EntryTable[]): number => layers.reduce((sum, { length }) => sum + length, 0);

/** The most layers from the bottom for which `fits` holds. */
function lowest(layers: EntryTable[], fits: (count: number) => boolean): EntryTable[] {
  const end = layers.findIndex((_, at) => !fits(at + 1));
  return end < 0 ? layers : layers.slice(0, end);
}

export function makeBase(layers: EntryTable[], agent: Agent): Base {
  const { tree } = new View(mergeLayers(layers), agent);
  for (const node of descend(tree.root)) node.isShared = true;
  return { tree, agent };
}

/** Keeps the layers that images of a fleet have in common merged, so that each image only lays its own on top. */
export class SharedBases {
  /** The last one that was used comes first. */
  private bases: Base[] = [];
  private previous: EntryTable[] = [];

  /** The longest base that these layers start with. */
  find(layers: EntryTable[], user: string): Base | undefined {
    const [found] = this.bases
      .filter(({ tree, agent }) => agent.name === user && tree.layers.every((table, at) => table === layers[at]))
      .sort((a, b) => b.tree.layers.length - a.tree.layers.length);
    if (found) this.bases = [found, ...this.bases.filter((base) => base !== found)];
    return found;
  }

  /** Makes a base of what an image has in common with the one before it. */
  learn(layers: EntryTable[], agent: Agent): void {
    const affordable = lowest(layers, (count) => entriesIn(layers.slice(0, count)) <= MOST_ENTRIES);
    const common = lowest(affordable, (count) => layers[count - 1] === this.previous[count - 1]);
    this.previous = affordable;
    if (entriesIn(common) <= WORTHWHILE_GROWTH * entriesIn(this.find(layers, agent.name)?.tree.layers ?? [])) return;
    this.bases = [makeBase(common, agent), ...this.bases].slice(0, MOST_BASES);
    while (entriesIn(this.bases.flatMap(({ tree }) => tree.layers)) > MOST_ENTRIES) this.bases.pop();
  }
}
