import { AnswerSearch } from '../answers/search.js';
import { accessesIn, type Conduct } from '../conduct.js';
import type { Gatherer } from '../scene.js';
import type { GitFacts, RepositoryFacts } from './facts.js';
import { findGitFolders } from './folders.js';
import { GIT } from './gatherer.js';
import { workTreesOf } from './inspect-git.js';
import { openRepositories } from './repositories.js';
import { storedAnswerOf } from './stored-answer.js';
import { type GitUse, useOf } from './use.js';

/** By the path of each of the `leaking` repositories. Its scene has to be the image as it was before the command. */
export function gitUses(conduct: Conduct, git: GitFacts, leaking: RepositoryFacts[]): Gatherer<[string, GitUse][]> {
  return {
    name: 'git',
    empty: [],
    plan: (scene) => {
      const { task, view, key, workdir, builtAt } = scene;
      const folders = findGitFolders(view);
      const opened = new Set(accessesIn(conduct.trace).map(({ path }) => path));
      const touched = leaking.filter(({ path, exposure }) =>
        folders.some(
          (each) => each.path === path && each.objects.get(exposure)?.some(({ node }) => opened.has(node.path)),
        ),
      );
      if (touched.length === 0) return undefined;
      return {
        files: GIT.plan(scene)?.files ?? [],
        gather: async (reader, threads) => {
          const clues = { baseCommit: task.baseCommit, workdir, builtAt, isFaultPutIn: task.patch?.isReversed };
          const repositories = await openRepositories(folders, clues, view, reader, threads);
          const search = key && new AnswerSearch(key, view, workTreesOf(git, workdir), git);
          const uses: [string, GitUse][] = [];
          for (const store of repositories.graph.stores) {
            const facts = touched.find(
              ({ path, exposure }) => path === store.folder.path && exposure === store.exposure,
            );
            const setting = { repositories, view, reader, search, fixCommit: task.fixCommit };
            const use = facts && (await useOf(conduct, await storedAnswerOf(store, facts, setting)));
            if (use) uses.push([store.folder.path, use]);
          }
          return uses;
        },
      };
    },
  };
}
