import type { Report } from '../report.js';

/** How the run was called, so that a command which the report shows works from the same place. */
export interface Caller {
  hasNpx?: boolean;
  config?: string;
  out?: string;
}

export interface RenderOptions {
  color?: boolean;
  /** List everything, however long it gets. */
  verbose?: boolean;
  caller?: Caller;
}

export interface Format {
  /** Its name under `--out`. */
  file: string;
  /** It matches near the start or the end of each such file, also one of an earlier release. */
  signature: RegExp;
  render(report: Report, options: RenderOptions): string;
  /** The same text bit by bit, where it grows with each image. */
  pieces?(report: Report): Iterable<string>;
}

export const piecesOf = (
  format: Pick<Format, 'render' | 'pieces'>,
  report: Report,
  options: RenderOptions,
): Iterable<string> => format.pieces?.(report) ?? [format.render(report, options)];
