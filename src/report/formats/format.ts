import type { Report } from '../report.js';

export interface RenderOptions {
  color?: boolean;
  /** List everything, however long it gets. */
  verbose?: boolean;
  /** The value of `--config`, which a command that changes the config has to repeat. */
  configFile?: string;
}

export interface Format {
  /** Its name under `--out`. */
  file: string;
  /** It matches near the start or the end of each such file, also one of an earlier release. */
  signature: RegExp;
  render(report: Report, options: RenderOptions): string;
}
