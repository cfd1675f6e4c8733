import type { Finding } from '../checks/finding.js';
import type { Activity } from './report.js';

export interface DiffEntry extends Finding {
  /** The task. */
  id: string;
  target: string;
  /** For an unverified finding: why it cannot be called fixed. */
  reason?: string;
}

export interface ReportDiff {
  schemaVersion: 1;
  summary: { new: number; failing: number; fixed: number; unchanged: number; unverified: number; incomplete: number };
  new: DiffEntry[];
  fixed: DiffEntry[];
  unchanged: DiffEntry[];
  /** Gone from the report, though nothing shows that it is gone from the image. */
  unverified: DiffEntry[];
  activity: { id: string; added: Activity; removed: Activity }[];
}
