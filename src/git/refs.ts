import type { FileReader } from '../filesystem/file-reader.js';
import { LimitError } from '../model/errors.js';
import { LIMITS } from '../model/limits.js';
import { sizeText } from '../model/text.js';
import type { GitFolder } from './folders.js';

/** An object that something in a git folder points at. */
export interface Pointer {
  way: 'ref' | 'tag' | 'stash' | 'reflog';
  name: string;
  id: string;
}

const IDS = /\b[0-9a-f]{40}(?:[0-9a-f]{24})?\b/g;
const HOLDS_POINTERS = /^(worktrees\/[^/]+\/)?(refs\/|logs\/|packed-refs$|(\w+_)?HEAD$)/;

function wayOf(name: string): Pointer['way'] {
  if (name.endsWith('refs/stash')) return 'stash';
  if (/(^|\/)logs\//.test(name) && !name.startsWith('refs/')) return 'reflog';
  return name.startsWith('refs/tags/') ? 'tag' : 'ref';
}

/** The refs and reflogs of a folder, read as plain files: its config and hooks are never obeyed. */
export class Refs {
  readonly pointers: Pointer[] = [];
  private readonly texts = new Map<string, string>();

  static async read(folder: GitFolder, reader: FileReader): Promise<Refs> {
    const refs = new Refs();
    const isGone = folder.files.get('HEAD')?.node.exposure === 'lower-layer';
    for (const [name, item] of folder.files) {
      if (!HOLDS_POINTERS.test(name) || (item.node.exposure === 'lower-layer' && !isGone)) continue;
      if (item.size > LIMITS.documentBytes)
        throw new LimitError(`${item.path} is larger than ${sizeText(LIMITS.documentBytes)}`);
      const text = (await reader.read(item)).read().toString('latin1');
      if (name !== 'packed-refs') refs.add(name, text);
      else
        for (const [, id = '', ref = ''] of text.matchAll(/^(\w+) (.+)/gm)) if (!refs.texts.has(ref)) refs.add(ref, id);
    }
    return refs;
  }

  /** Follows symbolic refs. */
  resolve(name: string, depth = 0): string | undefined {
    const text = this.texts.get(name)?.trim() ?? '';
    return text.startsWith('ref:') && depth < 5 ? this.resolve(text.slice(4).trim(), depth + 1) : text.match(IDS)?.[0];
  }

  /** What was fetched from elsewhere. */
  remoteTips(): string[] {
    return this.pointers
      .filter(({ name }) => name.startsWith('refs/remotes/') || name === 'FETCH_HEAD')
      .map(({ id }) => id);
  }

  isDetached(name: string): boolean {
    return this.texts.get(name)?.startsWith('ref:') === false;
  }

  private add(name: string, text: string): void {
    this.texts.set(name, text);
    for (const id of new Set(text.match(IDS))) this.pointers.push({ way: wayOf(name), name, id });
  }
}
