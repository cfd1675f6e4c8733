import { SecretDetector } from './detector.js';

/** A secret whose value the run knows. */
export interface KnownValue {
  /** The name of its search. It gives nothing of the value away. */
  key: string;
  value: string;
  /** The variable that it came from. */
  name: string;
  isFresh?: boolean;
  kind: 'secret-env' | 'pass-env' | 'decoy';
}

export const SHORTEST_KNOWN_VALUE = 8;

/** A value of several lines may be shown line by line. */
export const linesOfValue = (value: string): string[] =>
  value
    .split(/\r?\n/)
    .map((line) => line.trim())
    .filter((line) => line !== value && line.length >= SHORTEST_KNOWN_VALUE);

/** The run's known values, and a detector that finds them along with everything else. */
export class KnownValues {
  readonly detector: SecretDetector;
  readonly byKey: Map<string, KnownValue>;

  constructor(readonly all: KnownValue[]) {
    this.detector = new SecretDetector(all);
    this.byKey = new Map(all.map((each) => [each.key, each]));
  }
}
