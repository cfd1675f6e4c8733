export { audit } from './audit/audit.js';
export type { AuditOptions, Duration, Progress } from './audit/options.js';
export { type RunOptions, run } from './audit/run.js';
export type { Config } from './config/schema.js';
export { UsageError } from './model/errors.js';
export type * from './model/report.js';
export { exitCodeOf } from './model/report.js';
