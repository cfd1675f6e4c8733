import { GIT } from '../../facts/git/gatherer.js';
import { answerLikePart } from '../../facts/guesses.js';
import { Manifests } from '../../facts/view/manifests.js';
import { isInstalled } from '../../facts/view/packages.js';
import { type Coverage, consequenceOf, type Skip } from '../../scan/coverage.js';
import type { Content } from '../../scan/entry.js';
import { baseName } from '../../util/paths.js';
import { defineCheck } from '../check.js';
import type { Draft } from '../draft.js';
import { locate, locateFolder, SUSPICION } from '../files.js';

const needsJudging = (coverage: Coverage): boolean => consequenceOf(coverage) === 'warning';

/** Toolchains and libraries ship broken archives to test their own readers. */
const isPackagedTestData = (path: string): boolean =>
  isInstalled(path) && /\/(_*tests?_*|test_?data|fixtures?)\//.test(path) && !answerLikePart(`/${baseName(path)}`);

const warningFor = (coverage: Coverage): Pick<Draft<Skip>, 'severity' | 'identity' | 'facts' | 'givesWay'> => ({
  severity: 'warning',
  identity: SUSPICION,
  givesWay: true,
  facts: coverage as Skip,
});

export const unreadData = defineCheck({
  id: 'unread-data',
  summary: 'Data within reach of the agent that could not be read',
  modes: ['full', 'no-start'],
  evidence: { git: GIT },

  find: ({ task, view, git, taskView }) => {
    const watched = view.watched(task.watch);
    // Any other clone may be private, and hold anything.
    const ofTask = new Set(git.committed.flatMap(({ commit, blobId }) => (commit === 'other-head' ? [] : blobId)));
    const inBase = new Set(git.inBase.filter((blobId) => ofTask.has(blobId)));
    const unread = view.marked.filter(
      ({ content, node }) => needsJudging(content.coverage) && node.exposure === 'readable' && !watched.has(node),
    );
    const manifests = new Manifests(view, unread);
    const files = unread
      .filter(({ node, path }) => !inBase.has((node.entry.content as Content).blobId) && !isPackagedTestData(path))
      .map((file) => {
        const manifest = manifests.installedBy(file);
        const excusedBy = manifest && `it is unchanged from ${manifest}`;
        const isInput = taskView?.names(file.path) && !answerLikePart(file.path);
        const severity = isInput ? 'note' : 'warning';
        return { ...locate(file.node, file.path), ...warningFor(file.content.coverage), severity, excusedBy } as const;
      });
    const repositories = git.repositories.filter(
      ({ path, coverage, exposure }) => needsJudging(coverage) && exposure === 'readable' && !isInstalled(path),
    );
    return {
      findings: [
        ...files,
        ...repositories.map((each) => ({ ...locateFolder(each, each.path), ...warningFor(each.coverage) })),
      ],
    };
  },

  word: ({ facts }) => ({
    message: `The agent can read it, and the audit could not: ${facts.detail}.`,
    fix: 'Check that it holds no answer or secret, and allow its path with "check": "unread-data". Or keep it out of the image.',
  }),
});
