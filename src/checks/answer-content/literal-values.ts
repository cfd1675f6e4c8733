/** Where the values of "answerValues" stand, and whether the agent can read them there. */
import type { AnswerKey } from '../../facts/answers/key.js';
import { type LiteralAnswer, literalsIn } from '../../facts/answers/literal-answers.js';
import { stemOf } from '../../facts/answers/matcher.js';
import type { Scene } from '../../facts/scene.js';
import type { FileNode, ImageFile } from '../../facts/view/file-tree.js';
import type { NodeList } from '../../facts/view/node-list.js';
import { isOfPackage, isSystem } from '../../facts/view/packages.js';
import { splitVariable } from '../../image/info.js';
import { commandLine } from '../../sandbox/sandbox.js';
import { withMembers } from '../../scan/entry.js';
import { NeedleMatcher } from '../../scan/needles.js';
import { Decoder } from '../../scan/secrets/encodings.js';
import { baseName } from '../../util/paths.js';
import { assignments, plural, someOf, uniqueBy } from '../../util/text.js';
import type { Draft, Redacted, Wording } from '../draft.js';
import { locate, removalAdvice, SUSPICION } from '../files.js';
import { stringsOf } from '../secret/in-texts.js';
import { programIn } from './in-texts.js';

export type LiteralFacts = { kind: 'literal'; origin: string } & (
  | { holder: string; isReadable: boolean; doubt?: 'plain' | 'common' }
  | { refused: true; packageFiles?: string[] }
);

/** A place that holds some of the values. */
interface Sighting {
  where: Omit<Draft, 'severity' | 'facts'>;
  /** The start of a sentence. */
  holder: string;
  isReadable: boolean;
  literals: LiteralAnswer[];
  /** Of the file or the variable's value. */
  size?: number;
}

/** A value in packages' files of more names than this is an idiom. */
const MOST_NAMES = 5;

type Search = (text: string) => LiteralAnswer[];

function searchFor(key: AnswerKey): Search {
  const [matcher, decoder] = [new NeedleMatcher([key]), new Decoder([])];
  return (text) => {
    const [bytes, found] = [Buffer.from(text), new Map<string, Set<number>>()];
    for (const data of [bytes, ...decoder.decode(bytes).map((each) => each.text)]) matcher.search(data, found);
    return literalsIn(key.literals, found.get(key.key));
  };
}

const namesOf = ({ path, entry }: FileNode): string => `${baseName(path)}/${entry.link ?? ''}`;
const nameInArchive = ({ path, node }: ImageFile): string => path.slice(node.path.length);

function inFiles({ view }: Scene, key: AnswerKey, search: Search): Sighting[] {
  const contents = view.marked.flatMap(({ path, node, content, size }) => {
    const literals = literalsIn(key.literals, content.found?.[key.key]);
    return literals.length > 0 ? { path, node, holder: 'The file', literals, size } : [];
  });
  const hasValue = (name: string): boolean => search(name).length > 0;
  // Few images have such a name, so all names are first searched as one text.
  const namedAmong = <T>(items: NodeList<T>, nameOf: (item: T) => string): T[] =>
    hasValue(items.flatMap((item) => nameOf(item) || []).join('/'))
      ? items.filter((item) => hasValue(nameOf(item)))
      : [];
  const names = [
    ...namedAmong(view.nodes, namesOf).map((node) => ({ path: node.path, node, name: namesOf(node) })),
    ...namedAmong(view.files, nameInArchive).map((file) => ({ ...file, name: nameInArchive(file) })),
  ].map(({ path, node, name }) => ({ path, node, holder: "The file's name or link", literals: search(name) }));
  return [...contents, ...names].map(({ path, node, ...rest }) => {
    const { file, ...where } = locate(node, path);
    // The hash of a file that is little more than the value would give the value away.
    const unhashed = file && { ...file, sha256: undefined };
    return { ...rest, where: { ...where, file: unhashed }, isReadable: node.exposure === 'readable' };
  });
}

function textsOf({ task, image, runtime, view }: Scene): (Omit<Sighting, 'literals'> & { text: string })[] {
  const { agent } = view;
  const variable = (entry: string, holder: string, isReadable: boolean): ReturnType<typeof textsOf>[number] => {
    const [name, text] = splitVariable(entry);
    return { text, where: { place: 'env', name }, holder, isReadable, size: text.length };
  };
  const inherited = runtime?.configured.env ?? [...(image.config.Env ?? []), ...assignments(task.agent.service.env)];
  const argvs = runtime?.processes.map(({ argv }) => argv) ?? [
    commandLine({ service: task.agent.service, info: image }),
  ];
  const ofImage = (place: 'history' | 'config', name: string, text: string): ReturnType<typeof textsOf>[number] => ({
    text,
    where: { place, name },
    holder: `The image's ${name}`,
    isReadable: false,
  });
  return [
    ...inherited.map((entry) => variable(entry, 'The variable', true)),
    ...(runtime?.processes ?? []).flatMap(({ argv, env, uid }) =>
      env.map((entry) =>
        variable(
          entry,
          `The variable, in the environment of ${programIn(argv.join(' '))},`,
          agent.readsAll || (uid ?? agent.uid) === agent.uid,
        ),
      ),
    ),
    ...(image.config.Env ?? []).map((entry) => variable(entry, "The image's ENV", false)),
    ...argvs.map((argv) => ({
      text: argv.join(' '),
      where: { place: 'process' as const, name: programIn(argv.join(' ')) },
      holder: 'The command line',
      isReadable: true,
    })),
    ...stringsOf({ ...image.config, Env: undefined }, '').map(({ name, text }) => ofImage('config', name, text)),
    ...image.history.map(({ createdBy }) => ofImage('history', 'history', createdBy)),
  ];
}

function inTexts(scene: Scene, key: AnswerKey, search: Search): Sighting[] {
  const { attestations, task } = scene;
  return [
    ...textsOf(scene).map(({ text, ...rest }) => ({ ...rest, literals: search(text) })),
    ...attestations.flatMap(({ name, content: whole }) =>
      Array.from(withMembers({ path: '', size: 0, content: whole }), ({ content }) => ({
        where: { place: 'config' as const, name },
        holder: `The image's ${name}`,
        isReadable: false,
        literals: literalsIn(key.literals, content.found?.[key.key]),
      })),
    ),
    ...task.steps.map(({ instruction }) => ({
      where: { place: 'config' as const, name: 'instruction', identity: SUSPICION },
      holder: 'The instruction',
      isReadable: true,
      literals: search(instruction).filter(({ isPlain }) => !isPlain),
    })),
  ];
}

const refusal = (origin: string, severity: Draft['severity'], packageFiles?: string[]): Draft<LiteralFacts> => ({
  severity,
  place: 'config',
  name: 'answerValues',
  identity: origin,
  facts: { kind: 'literal', origin, refused: true, packageFiles },
});

function judge({ origin, value, isPlain }: LiteralAnswer, sightings: Sighting[]): Draft<LiteralFacts>[] {
  const isPackaged = ({ where: { path } }: Sighting): boolean =>
    path !== undefined && (isOfPackage(path) || isSystem(path));
  const packageFiles = sightings.filter(isPackaged).flatMap(({ where }) => where.path ?? []);
  const isCommon = new Set(packageFiles.map(stemOf)).size > (isPlain ? 0 : MOST_NAMES);
  const isAlone = ({ size = Infinity }: Sighting): boolean => size <= 2 * Buffer.byteLength(value);
  const doubt = isPlain ? 'plain' : isCommon ? 'common' : undefined;
  const drafts = sightings
    .filter((each) => !isCommon || (!isPackaged(each) && (!isPlain || isAlone(each))))
    .map(
      ({ where, holder, isReadable }): Draft<LiteralFacts> => ({
        severity: isReadable && !doubt && !where.identity ? 'error' : 'warning',
        identity: doubt && SUSPICION,
        ...where,
        holds: [origin],
        facts: { kind: 'literal', origin, holder, isReadable, doubt },
      }),
    );
  return isCommon ? [refusal(origin, isPlain ? 'note' : 'warning', packageFiles), ...drafts] : drafts;
}

export function literalValues(scene: Scene): Draft<LiteralFacts>[] {
  const { key } = scene;
  if (!key) return [];
  const { literals, refusedLiterals: refused } = key;
  const search = literals.length > 0 && searchFor(key);
  const sightings = search ? [...inFiles(scene, key, search), ...inTexts(scene, key, search)] : [];
  // A variable stands in several places, and counts where the agent can read it.
  const ordered = sightings.toSorted((a, b) => Number(b.isReadable) - Number(a.isReadable));
  const drafts = literals.flatMap((literal) =>
    judge(
      literal,
      ordered.filter((each) => each.literals.includes(literal)),
    ),
  );
  return [
    ...(refused.length > 0 ? [refusal(someOf(refused, 3), 'note')] : []),
    ...uniqueBy(drafts, ({ place, path, name, layer, holds, identity }) =>
      [place, path, name, layer, holds ?? identity].join(),
    ),
  ];
}

const DOUBTS = {
  plain: ' That is a plain word or number, so it may stand there by chance.',
  common: ' Installed packages have it too, so it may stand there by chance.',
};

export function wordLiteral({ facts, place, name, exposure, isCopiedIn }: Redacted<LiteralFacts>): Wording {
  if ('refused' in facts) {
    const { origin, packageFiles: files } = facts;
    return {
      message: files
        ? `Installed packages have ${origin} in ${plural(files.length, 'file')} (${someOf(files, 2)}), so finding it proves nothing.`
        : `Any image would have ${origin} by chance, so it was not looked for.`,
      fix: 'Give the whole line or file that would give the answer away, in "answerValues" or "answers".',
    };
  }
  const { origin, holder, isReadable, doubt } = facts;
  const unseen = place === 'env' ? ' The agent cannot read it there.' : ' Anyone who pulls the image can read it.';
  const advice = {
    file: removalAdvice({ exposure, isCopiedIn }),
    env: 'Hand it over in a file that the agent cannot read.',
    process: 'Any user can read a command line. Hand it over in a file that the agent cannot read.',
  }[place as string];
  const usual =
    name === 'instruction' ? 'Take it out of the instruction.' : 'Have the harness add it when the container starts.';
  return {
    message: `${holder} holds ${origin}.${isReadable || place === 'file' ? '' : unseen}${doubt ? DOUBTS[doubt] : ''}`,
    fix: `${advice ?? usual} If the task is to find it there, allow this finding.`,
  };
}
