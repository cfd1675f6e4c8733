/** What is made of a model's claims. It can add a warning, and nothing else. */
import type { Check } from '../checks/check.js';
import type { CheckedDraft, Redacted, Wording } from '../checks/draft.js';
import { locate } from '../checks/files.js';
import { quotable } from '../facts/evidence-lines.js';
import type { ImageFile } from '../facts/view/file-tree.js';
import { MASK } from '../scan/secrets/redactor.js';
import { shorten } from '../util/text.js';
import { oneLine, type ShownFile } from './dossier.js';
import type { Claim } from './prompt.js';

export interface ConfirmedClaim extends Claim {
  /** With its real path. */
  source: ImageFile;
  /** Missing where the quote is of its name. */
  line?: number;
}

interface Facts {
  model: string;
  claims: Pick<ConfirmedClaim, 'quote' | 'reason' | 'line'>[];
}

/** Fewer characters stand in any file. */
const SHORTEST_QUOTE = 3;
const LONGEST_REASON = 400;
const MOST_QUOTED = 3;

export const REVIEW_CHECK: Pick<Check, 'id' | 'summary' | 'modes'> = {
  id: 'review',
  summary: 'With --review: a file that a language model says gives the answer away',
  modes: ['full', 'no-start'],
};

const unspaced = (text: string): string => text.replace(/\s+/g, '');

function placeOf(quote: string, { name, lines }: ShownFile): Pick<ConfirmedClaim, 'line'> | undefined {
  const wanted = unspaced(quote);
  if (wanted.replaceAll(MASK, '').length < SHORTEST_QUOTE) return undefined;
  const texts = lines.map(([, text]) => unspaced(text));
  let offset = texts.join('').indexOf(wanted);
  // The first folder, such as /app/, tells nothing.
  const isOfName = unspaced(name).includes(wanted) && !/^\/[^/]+\//.exec(name)?.[0].includes(wanted);
  if (offset < 0) return isOfName ? {} : undefined;
  const at = texts.findIndex(({ length }) => {
    offset -= length;
    return offset < 0;
  });
  return { line: lines[at]?.[0] };
}

/** Those whose quote is in what the model was shown of that file, give or take spacing and the lines' numbers. */
export function confirmed(claims: Claim[], files: (ShownFile & { source: ImageFile })[]): ConfirmedClaim[] {
  return claims.flatMap((claim) => {
    const quote = claim.quote.replace(/^\d+\| /gm, '');
    const found = files
      .filter(({ name }) => [name, oneLine(name)].includes(claim.file))
      .flatMap((file) => {
        const place = placeOf(quote, file);
        return place ? { ...claim, quote, source: file.source, ...place } : [];
      });
    return found.slice(0, 1);
  });
}

function word({ facts: { model, claims } }: Redacted<Facts>): Wording {
  const evidence = claims.slice(0, MOST_QUOTED).flatMap(({ quote, line }) => {
    const quoted = quotable([quote.replace(/\s+/g, ' ').trim()]);
    return line ? [`line ${line}`, ...quoted].join(': ') : [];
  });
  return {
    message: `${model} says that it gives the answer away: ${shorten(claims[0]?.reason.replace(/\s+/g, ' ') ?? '', LONGEST_REASON)}`,
    fix: 'If the model is right, remove those lines or the whole file from the image. If not, allow this finding by its fingerprint.',
    evidence,
  };
}

/** One for a file, whatever the model says of it, so that its fingerprint holds. */
export function draftOf(claims: [ConfirmedClaim, ...ConfirmedClaim[]], model: string): CheckedDraft {
  const { node, path } = claims[0].source;
  const facts = { model, claims: claims.map(({ quote, reason, line }) => ({ quote, reason, line })) };
  const repair = { refusal: 'Only a model reported it, so `fix` leaves the file alone. Check it yourself.' };
  return { ...locate(node, path), check: 'review', severity: 'warning', givesWay: true, facts, word, repair };
}
