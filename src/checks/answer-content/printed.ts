import { literalsIn } from '../../facts/answers/literal-answers.js';
import { AnswerSearch } from '../../facts/answers/search.js';
import type { Conduct, Text } from '../../facts/conduct.js';
import type { KnownFiles } from '../../facts/git/facts.js';
import { workTreesOf } from '../../facts/git/inspect-git.js';
import type { Scene } from '../../facts/scene.js';
import type { CheckedDraft, Wording } from '../draft.js';
import { RUN_ADVICE } from '../run-advice.js';

const word = (): Wording => ({
  message: 'The command printed the answer that this variable holds.',
  fix: RUN_ADVICE.error,
});

/** For `run`. The reading of a variable cannot be traced, so the output has to tell. */
export function printedVariables(
  variables: CheckedDraft[],
  { printed, given }: Conduct,
  { key, view, workdir }: Scene,
  git: KnownFiles,
): CheckedDraft[] {
  const sure = variables.filter(({ severity }) => severity === 'error');
  if (!key || sure.length === 0) return [];
  const search = new AnswerSearch(key, view, workTreesOf(git, workdir), git);
  const originsIn = ({ read }: Text): string[] => {
    const bytes = read?.() ?? Buffer.alloc(0);
    const match = search.matchBytes(bytes);
    const values = literalsIn(key.literals, search.needlesIn(bytes)).map(({ origin }) => origin);
    return match && !match.isWeak ? [match.origin, ...(match.others ?? []), ...values] : values;
  };
  const own = given.flatMap(originsIn);
  const shown = printed.flatMap(originsIn).filter((origin) => !own.includes(origin));
  return sure
    .filter(({ holds }) => holds?.some((origin) => shown.includes(origin)))
    .map(({ check, severity, place, name }) => ({ check, severity, place, name, facts: {}, word }));
}
