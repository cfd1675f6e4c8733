import type { Report } from '../../model/report.js';

export interface RenderOptions {
  color?: boolean;
  /** List everything, however long it gets. */
  verbose?: boolean;
}

export interface Format {
  /** Its name under `--out`. */
  file: string;
  render(report: Report, options: RenderOptions): string;
}
