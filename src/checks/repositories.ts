import type { Draft } from '../model/draft.js';
import type { RepositoryFacts } from '../model/inspection.js';

export const REBUILD_ADVICE =
  'Deleting refs is not enough. In the step that fetches the code, put a branch on the base commit, copy it with ' +
  '`git clone --no-local --single-branch --branch BRANCH`, and delete the original. Then check that the build still finds the tags it reads.';

export function locateRepository({
  path,
  exposure,
  layer,
}: RepositoryFacts): Pick<Draft, 'place' | 'path' | 'exposure' | 'layer'> {
  return { place: 'file', path, exposure, layer };
}
