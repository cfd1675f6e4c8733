import type { Command } from 'commander';
import { audit } from '../audit/audit.js';
import type { AuditOptions } from '../audit/options.js';
import type { Report } from '../model/report.js';
import { addFleetFlags, addOutputFlags } from './flags.js';
import type { Invocation } from './invocation.js';
import { ProgressDisplay } from './progress.js';
import { type OutputFlags, printReport, warn } from './terminal.js';

/** As commander parses them: `targets` is `--targets`, not the arguments. */
export type FleetFlags = AuditOptions & { start?: boolean; cache?: boolean; taskConfig?: boolean };

export async function auditWithProgress(targets: string[], flags: FleetFlags, signal: AbortSignal): Promise<Report> {
  const { start, cache, taskConfig, ...same } = flags;
  const options = {
    ...same,
    targets,
    targetLists: flags.targets,
    noStart: start === false,
    noCache: cache === false,
    noTaskConfig: taskConfig === false,
  };
  const progress = new ProgressDisplay();
  try {
    return await audit({
      ...options,
      signal,
      onProgress: progress.update,
      onBuild: progress.updateBuild,
      onWarning: warn,
    });
  } finally {
    progress.stop();
  }
}

export function addAuditCommand(program: Command, invocation: Invocation): void {
  const command = program.command('audit', { isDefault: true }).description('audit images (the default command)');
  addOutputFlags(addFleetFlags(command))
    .option('--resume', 'keep the finished results in the --out folder')
    .argument(
      '[target...]',
      'a folder of tasks, an image, a task id, docker-archive:FILE, oci:PATH, docker://REF or container:NAME',
    )
    .action(async (targets: string[], { format, verbose, ...flags }: FleetFlags & OutputFlags) => {
      invocation.exitCode = await printReport(await auditWithProgress(targets, flags, invocation.signal), {
        format,
        verbose,
      });
    });
}
