import type { PasswordDigest } from '../scan/entry.js';
import type { Finding } from './finding.js';
import type { Offer } from './offer.js';

/** A finding as a check gives it: data with real values, not yet redacted or worded. */
export interface Draft<Facts = unknown>
  extends Pick<
    Finding,
    'severity' | 'service' | 'place' | 'path' | 'name' | 'exposure' | 'file' | 'holds' | 'defaultSeverity' | 'proven'
  > {
  /** What its sentences are made of. Nothing in it is quoted, escaped or shortened. */
  facts: Facts;
  layer?: number;
  /** Tells apart findings in one place, such as two secrets in a file. It goes into the fingerprint. */
  identity?: string;
  /** Why the check itself allows it. */
  excusedBy?: string;
  /** The spellings of its password, which are then masked wherever else they stand. */
  passwords?: PasswordDigest[];
  /** A secret that a vendor issued, or that the run was told to look for. No task makes one up. */
  isVendors?: boolean;
  /** It is in the image's own `ENV`. */
  isImageVariable?: boolean;
  /** A value of the tests that stands among other data. */
  isAmongData?: boolean;
  /** It is left out where the same file has an error that is not allowed, or a proven finding that is. */
  givesWay?: boolean;
  /** For a copy: the findings of `check` within it are folded into this one. */
  gathers?: { check: string; isAllowedWithParts: boolean };
  /** For hash pins. */
  sha256?: string;
  /** The same file under other names, which an allow entry may use. */
  aliases?: string[];
}

/** The parts of a draft that may be worded, after redaction. */
export type Redacted<Facts> = Pick<Draft<Facts>, 'facts' | 'place' | 'path' | 'name' | 'exposure'> & {
  /** A `COPY` or `ADD` made its layer. */
  isCopiedIn?: boolean;
};

/** With `name` where that is made from the facts too. */
export type Wording = Pick<Finding, 'message' | 'fix' | 'name' | 'evidence' | 'replay'>;

export interface CheckedDraft extends Draft {
  check: string;
  /** Only under `fix`. */
  repair?: Offer;
  word(finding: Redacted<unknown>): Wording;
}
