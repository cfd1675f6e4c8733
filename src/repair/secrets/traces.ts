/** Where else an image has the secrets that its repair takes out. */

import type { CheckedDraft } from '../../checks/draft.js';
import type { Mend, TextRemoval } from '../../checks/offer.js';
import type { FileNode } from '../../facts/view/file-tree.js';
import { isPresent, type View } from '../../facts/view/view.js';
import { SecretDetector } from '../../scan/secrets/detector.js';
import { MASK } from '../../scan/secrets/redactor.js';
import { ancestorsOf } from '../../util/paths.js';
import { groupBy } from '../../util/text.js';
import type { ImageFiles } from '../image-files.js';
import { takesOut } from '../takes-out.js';
import { type ValueSources, valuesOf } from './found-values.js';
import { type Hit, type SearchedImage, searchFor } from './value-search.js';

/** Each key and string of some JSON. */
function stringsIn(json: Buffer): string[] {
  const strings: string[] = [];
  JSON.parse(json.toString(), (key, value) => {
    strings.push(key, typeof value === 'string' ? value : '');
    return value;
  });
  return strings;
}

export class Traces {
  private readonly hits: Map<string, Hit[]>;
  private readonly detector: SecretDetector;
  /** How the config file spells each value, encoded or not. */
  private readonly inConfig: Map<string, { text: string }[]>;
  /** All names of each file that has a value, by where its bytes are. */
  private readonly nodes: Map<string, FileNode[]>;

  private constructor(
    private readonly values: Map<CheckedDraft, string[]>,
    hits: Hit[],
    configFile: Buffer,
    view: View,
  ) {
    this.hits = groupBy(hits, ({ value }) => value);
    this.detector = new SecretDetector([...new Set([...values.values()].flat())].map((value) => ({ key: '', value })));
    const spelled = (values.size > 0 ? stringsIn(configFile) : []).flatMap((text) => this.spellingsIn(text));
    this.inConfig = groupBy(spelled, ({ value }) => value);
    const places = new Set(hits.flatMap((hit) => (hit.kind === 'content' ? `${hit.layer} ${hit.entry.offset}` : [])));
    const placeOf = ({ source, entry }: FileNode): string => `${source} ${entry.offset}`;
    this.nodes = groupBy(
      places.size > 0 ? view.nodes.filter((node) => node.entry.size > 0 && places.has(placeOf(node))) : [],
      placeOf,
    );
  }

  /** Searches only for those of the `secrets` that a mend of the `failing` drafts would take out. */
  static async find(
    secrets: CheckedDraft[],
    failing: CheckedDraft[],
    image: ValueSources & SearchedImage & { configFile: Buffer },
  ): Promise<Traces> {
    const mayGo = secrets.filter((secret) =>
      failing.some((draft) => draft.repair && 'action' in draft.repair && takesOut(secret, draft, draft.repair)),
    );
    const values = mayGo.length > 0 ? await valuesOf(mayGo, image) : new Map<CheckedDraft, string[]>();
    const hits = await searchFor([...new Set([...values.values()].flat())], image);
    return new Traces(values, hits, image.configFile, image.view);
  }

  secretsTakenOutBy(draft: CheckedDraft, mend: Mend): CheckedDraft[] {
    return [...this.values.keys()].filter((secret) => takesOut(secret, draft, mend));
  }

  /** What masks a secret in the history and the labels. */
  maskOf(secret: CheckedDraft): TextRemoval {
    const spellings = this.values.get(secret)?.flatMap((value) => this.inConfig.get(value) ?? []) ?? [];
    return { action: 'remove-secret', texts: [...new Set(spellings.map(({ text }) => text))] };
  }

  /** Drops the entries that have a secret and that no container sees: whiteouts, and what a later layer hides. */
  dropUnseen(secret: CheckedDraft, files: ImageFiles, mustStay: (path: string) => boolean): void {
    for (const hit of this.hitsOf(secret)) {
      if (hit.kind === 'object' || mustStay(hit.entry.path)) continue;
      if (hit.kind === 'content')
        for (const node of this.nodesOf(hit).filter((each) => !isPresent(each))) files.remove(node);
      else if (!this.isSeen(hit, files)) files.dropEntry(hit.layer, hit.entry);
    }
  }

  /** The paths that still have a secret after the edits. `isCut` tells the objects that a repository loses. */
  keepersOf(secret: CheckedDraft, files: ImageFiles, isCut: (folder: string, id: string) => boolean): string[] {
    const { edits } = files;
    const keepers = this.hitsOf(secret).flatMap((hit) => {
      if (hit.kind === 'object') {
        const { store, id } = hit;
        const node = store.fileOf(id)?.node;
        return (node && edits.drops(node)) || isCut(store.folder.path, id) ? [] : store.folder.path;
      }
      if (hit.kind === 'content') return this.nodesOf(hit).flatMap((node) => (edits.loses(node) ? [] : node.path));
      if (!edits.drops(hit)) return hit.entry.path;
      // A folder stays when its files go.
      const folder = ancestorsOf(hit.entry.path).find((each) => files.at(each) && !edits.removes(each));
      return folder && this.spellingsIn(folder).some(({ value }) => value === hit.value) ? folder : [];
    });
    return [...new Set(keepers)];
  }

  /** For a path in a message. */
  masked(text: string): string {
    return this.spellingsIn(text).reduce((result, each) => result.replaceAll(each.text, MASK), text);
  }

  private hitsOf(secret: CheckedDraft): Hit[] {
    return this.values.get(secret)?.flatMap((value) => this.hits.get(value) ?? []) ?? [];
  }

  private nodesOf({ layer, entry }: Extract<Hit, { layer: number }>): FileNode[] {
    return this.nodes.get(`${layer} ${entry.offset}`) ?? [];
  }

  /** A folder takes its attributes from any layer that describes it. */
  private isSeen({ layer, entry }: Extract<Hit, { layer: number }>, files: ImageFiles): boolean {
    const node = files.at(entry.path);
    return node !== undefined && (node.layer === layer || (entry.type === 'dir' && node.children !== undefined));
  }

  private spellingsIn(text: string): { value: string; text: string }[] {
    return this.detector
      .scanText(text)
      .filter(({ rule }) => rule === '')
      .map(({ value, start, end }) => ({ value, text: Buffer.from(text).toString('utf8', start, end) }));
  }
}
