import { isContainer } from '../image/reference.js';
import type { Report } from '../report/report.js';
import { UsageError } from '../util/errors.js';
import { auditFleet } from './fleet.js';
import { asLibraryCall } from './library-call.js';
import { type AuditOptions, checkOptions } from './options.js';
import { planRun } from './plan.js';

/**
 * Audits the targets and returns the report. An image that cannot be examined is `incomplete` in it.
 * Rejects with a `UsageError` for wrong options or a bad config.
 */
export function audit(given: AuditOptions = {}): Promise<Report> {
  return asLibraryCall(given, async () => {
    const options = checkOptions(given);
    const mode = options.quick ? 'quick' : options.noStart ? 'no-start' : 'full';
    const plan = await planRun(options);
    if (options.prove && plan.tasks.some(({ image }) => isContainer(image)))
      throw new UsageError('--prove starts containers of its own, so it takes an image, not a container');
    return auditFleet(plan, options, { mode });
  });
}
