import type { Command } from 'commander';
import type { Report } from '../report/report.js';
import { audit } from '../run/audit.js';
import { type AuditOptions, RESULT_OPTIONS } from '../run/options.js';
import { addFlags, addFleetFlags, addOutputFlags } from './flags.js';
import type { Invocation } from './invocation.js';
import { ProgressDisplay } from './progress.js';
import { type OutputFlags, printReport, warn } from './terminal.js';

/** Shows the progress of a run on standard error. */
export async function withProgress(start: (callbacks: AuditOptions) => Promise<Report>): Promise<Report> {
  const progress = new ProgressDisplay();
  try {
    return await start({
      onProgress: progress.update,
      onBuild: progress.updateBuild,
      onActivity: progress.updateActivity,
      onWarning: warn,
    });
  } finally {
    progress.stop();
  }
}

export const auditWithProgress = (targets: string[], options: AuditOptions, signal: AbortSignal): Promise<Report> =>
  withProgress((callbacks) => audit({ ...options, ...callbacks, targets, signal }));

export function addAuditCommand(program: Command, invocation: Invocation): void {
  const command = program.command('audit', { isDefault: true }).description('audit images (the default command)');
  addFlags(addOutputFlags(addFleetFlags(command)), 'Results:', { resume: RESULT_OPTIONS.resume })
    .argument(
      '[target...]',
      'a folder of tasks, an image, a task id, docker-archive:FILE, oci:PATH, docker://REF or container:NAME',
    )
    .action(async (targets: string[], { format, ...flags }: AuditOptions & OutputFlags) => {
      const report = await auditWithProgress(targets, flags, invocation.signal);
      invocation.exitCode = await printReport(report, { format, ...flags });
    });
}
