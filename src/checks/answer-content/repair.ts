import type { Scene } from '../../facts/scene.js';
import { isBuildOutput, isCode } from '../../facts/view/file-roles.js';
import { mayBeImported } from '../../facts/view/packages.js';
import { baseName, isWithin } from '../../util/paths.js';
import type { Draft } from '../draft.js';
import { type Offer, REMOVE } from '../offer.js';
import { repairOfFileInCopy } from '../package-copy/repair.js';
import { removalOfVariable } from '../variables.js';

/** Python needs it to know that a package is installed. */
const IS_RECORD = /-packages\/[^/]+-info\/(METADATA|PKG-INFO)$/;

/** The work tree's version of the patched Python file that this one is named like. A build only copies such a file. */
function sourceOf(path: string, workTrees: string[], { key, view }: Scene): string | undefined {
  const patched = key?.parts.filter((part) => part.isPatch && baseName(part.path) === baseName(path)) ?? [];
  const sources = workTrees.flatMap((root) =>
    patched.flatMap((part) => view.tree.lookup(`${root}/${part.path}`) ?? []),
  );
  return path.endsWith('.py') && sources.length === 1 ? sources[0]?.path : undefined;
}

/** `isSource`: it is the very file of the work tree that the answer changes. */
export function repairOfAnswer(draft: Draft, isSource: boolean, workTrees: string[], scene: Scene): Offer {
  const { path, place, name = '', exposure } = draft;
  if (place === 'env') return removalOfVariable(name, scene, (value) => [value]);
  if (!path)
    return {
      refusal: 'It is not in a file or a variable, so `fix` cannot remove it. Change the Dockerfile or the task.',
    };
  if (isSource && exposure !== 'lower-layer')
    return { refusal: 'The work tree itself has the answer. Build the image from the base commit.' };
  const patched = scene.key?.parts.flatMap((part) => (part.isPatch ? part.path : [])) ?? [];
  // No build makes a patch.
  const build = draft.file?.type === 'patch' ? undefined : { patched, workTrees };
  if (exposure === 'lower-layer') return { ...REMOVE, build };
  const inCopy = repairOfFileInCopy(draft, scene);
  // An installed copy is put back as a whole. One in a folder of output may be only a part of its build.
  if (inCopy) return 'files' in inCopy && !mayBeImported(path) ? { ...inCopy, build } : inCopy;
  if (path.includes('!') || path.includes('/__pycache__/')) return { ...REMOVE, build };
  if (path.endsWith('.pyc'))
    return { refusal: 'Python may import it in place of its source. Compile it from the base.' };

  const inProject = workTrees.filter((root) => isWithin(path, root)).map((root) => path.slice(root.length + 1));
  const isBuilt = inProject.some((inner) => isBuildOutput(inner) || inner.startsWith('lib/'));
  const mayBeInUse = (isBuilt || mayBeImported(path)) && (isCode(path) || draft.file?.type === 'elf');
  if (!mayBeInUse && !IS_RECORD.test(path)) return { ...REMOVE, build };
  const from = sourceOf(path, workTrees, scene);
  if (from) return { action: 'restore', files: [{ path, from }], versions: [], build };
  return { refusal: 'It is built or installed code that may be in use. Build it again from the base.' };
}
