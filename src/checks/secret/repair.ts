import type { GitFacts, GitLeak } from '../../facts/git/facts.js';
import type { Scene } from '../../facts/scene.js';
import { isCode } from '../../facts/view/file-roles.js';
import { hitOf } from '../../scan/secrets/detector.js';
import { namedSecretsIn } from '../../scan/secrets/named-values.js';
import { baseName, isWithin } from '../../util/paths.js';
import type { Draft } from '../draft.js';
import { repairOfRepository } from '../git-answer/repair.js';
import { MADE_AT_START, type Offer, REMOVE } from '../offer.js';
import { removalOfVariable } from '../variables.js';
import { type SecretFacts, secretDraft } from './finding.js';
import { stringsOf } from './in-texts.js';

/** Files that keep logins, and that a task which runs offline does without. */
const LOGIN_FILE = /\/(\.git-credentials|[._]netrc|\.\w*_history)$/;
const LOGIN_FILE_AT_HOME =
  /^\/(root|home\/[^/]+)\/(\.(npmrc|pypirc|s3cfg|boto|env)|\.(aws|azure|docker|kube|kaggle|ssh|huggingface|cache\/huggingface|config\/(gh|gcloud|hub))\/.+|\.(cargo|gem)\/credentials[^/]*)$/;
/** A file this short has room for little but its secret. */
const ONLY_A_SECRET = 200;
const IN_USE = { refusal: 'The task may use this file. Take the secret out of it, and build the image again.' };

function repairOfFile({ path = '', exposure, file }: Draft<SecretFacts>, { task, workdir = '/' }: Scene): Offer {
  const isWatched = task.watch.some((folder) => isWithin(path, folder));
  if (exposure === 'lower-layer' || isWatched || LOGIN_FILE.test(path) || LOGIN_FILE_AT_HOME.test(path)) return REMOVE;
  const isOfTaskOrSystem =
    (workdir !== '/' && isWithin(path, workdir)) || /^\/(etc|usr|var\/lib)\/|\/\.git\//.test(path);
  const isProgram = isCode(path) || /^\..*(rc|profile)$/.test(baseName(path)) || /[1357]/.test(file?.mode ?? '');
  const isBare = file?.type === 'text' && file.size <= ONLY_A_SECRET && !/\.(json|ya?ml|toml|ini|cfg|conf)$/.test(path);
  return isBare && !isOfTaskOrSystem && !isProgram ? REMOVE : IN_USE;
}

/** How this finding's secret is spelled in the image's config, encoded or not. */
function spellingsOf({ identity, name }: Draft<SecretFacts>, { image, values }: Scene): string[] {
  const texts = stringsOf([image.config, image.notes, image.history], '').flatMap(({ text }) => text);
  return texts.flatMap((text) => {
    if (!identity) return namedSecretsIn(text).flatMap((named) => (named.name === name ? named.value : []));
    return values.detector
      .scanText(text)
      .filter((match) => secretDraft(hitOf(match), 'config', { subject: '' }, values).identity === identity)
      .map(({ start, end }) => Buffer.from(text).toString('utf8', start, end));
  });
}

export function repairOfSecret(draft: Draft<SecretFacts>, scene: Scene, git: GitFacts): Offer {
  const { place, name = '', path } = draft;
  const repository = git.repositories.find((each) => each.path === path && each.exposure === draft.exposure);
  const isOwn = ({ secret }: GitLeak): boolean =>
    secret !== undefined && secretDraft(secret, place, { subject: '' }, scene.values).identity === draft.identity;
  if (repository) return repairOfRepository(draft, repository.leaks.filter(isOwn));
  if (place === 'file') return repairOfFile(draft, scene);
  if (place === 'process' || place === 'output') return MADE_AT_START;
  const texts = [...new Set(spellingsOf(draft, scene))];
  if (place === 'env') return removalOfVariable(name, scene, (value) => (texts.length > 0 ? texts : [value]));
  const [field = ''] = name.split('.');
  if (place === 'history' || !(field in scene.image.config)) return { action: 'remove-secret', texts };
  if (field !== 'Labels') return { refusal: `The image's ${field} uses it, so the task may not start without it.` };
  const holdsIt = ([key, value]: [string, string]): boolean => texts.some((text) => `${key}=${value}`.includes(text));
  const [label] = Object.entries(scene.image.config.Labels ?? {}).find(holdsIt) ?? [];
  return { action: 'remove-secret', label: name.slice('Labels.'.length) || label, texts };
}
