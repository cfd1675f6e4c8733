import { isContainer, isFile } from '../image/reference.js';
import { checkDestination, destinationOf, keyOf, Originals, type RepairJob } from '../repair/destination.js';
import type { Report } from '../report/report.js';
import type { Task } from '../task/task.js';
import { messageOf, UsageError } from '../util/errors.js';
import { groupBy } from '../util/text.js';
import { auditFleet } from './fleet.js';
import { asLibraryCall } from './library-call.js';
import { type AuditOptions, checkOptions } from './options.js';
import { planRun } from './plan.js';

export interface FixOptions extends AuditOptions {
  /** The name of each new image, such as `{id}:clean`, `docker-archive:out/{id}.tar` or `oci:out:{id}`. */
  tag: string;
  /** Only plan: the report is then the original's. */
  dryRun?: boolean;
  /** Take a name from an image that `fix` did not write, in the engine or in a layout. */
  force?: boolean;
}

/** The images in a file have their names only once it is opened, so those are checked again as they are written. */
function checkDestinations(tasks: Task[], job: RepairJob): void {
  const planned = tasks
    .filter(({ image }) => image)
    .map((task, at) => {
      const isNamedLater = isFile(task.id);
      const named = isNamedLater
        ? { id: `image-${at}`, name: `image-${at}:tag-${at}` }
        : { id: task.id, name: isFile(task.image) ? undefined : task.image };
      return { task, destination: destinationOf(job.tag, named) };
    });
  for (const [{ task, destination }, other] of groupBy(planned, (each) => keyOf(each.destination)).values()) {
    if (other)
      throw new UsageError(
        `--tag gives ${destination.text} for both ${task.target} and ${other.task.target}. Use {id}, {name} or {tag} in it`,
      );
    try {
      checkDestination(destination, job);
    } catch (error) {
      throw new UsageError(`--tag: ${messageOf(error)}`);
    }
  }
}

/**
 * Writes a repaired image of each target under a new name, and returns the audit of those.
 * Rejects with a `UsageError` for wrong options or a bad config.
 */
export function fix({ tag, dryRun = false, force = false, ...given }: FixOptions): Promise<Report> {
  return asLibraryCall(given, async () => {
    const options = checkOptions(given);
    if (typeof tag !== 'string' || !tag)
      throw new UsageError("fix needs the name of each new image, as in --tag '{id}:clean'");
    if (typeof force !== 'boolean') throw new UsageError('force must be true or false');
    if (options.quick) throw new UsageError('fix rewrites layers, so it does not go with --quick');
    const plan = await planRun(options);
    const running = plan.tasks.find(({ image }) => isContainer(image));
    if (running) throw new UsageError(`${running.target} is a container, and fix takes an image`);
    const repair: RepairJob = { tag, dryRun, force, originals: new Originals(plan.tasks), written: new Set() };
    checkDestinations(plan.tasks, repair);
    return auditFleet(plan, options, { mode: options.noStart ? 'no-start' : 'full', repair });
  });
}
