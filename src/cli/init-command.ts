import { existsSync } from 'node:fs';
import { dirname, relative } from 'node:path';
import type { Command } from 'commander';
import { DEFAULT_CONFIG } from '../config/config.js';
import { presetNames } from '../config/preset.js';
import { writeAtomically } from '../model/atomic-write.js';
import { UsageError } from '../model/errors.js';
import { plural, shellWord } from '../model/text.js';
import type { AuditOptions } from '../run/options.js';
import { starterConfig } from '../run/starter-config.js';
import { auditWithProgress } from './audit-command.js';
import { addFleetFlags } from './flags.js';
import type { Invocation } from './invocation.js';
import { print, warn } from './terminal.js';

const MOST_IMAGES_LISTED = 30;

/** Without `targets`, the config lists them. */
function commandFor(targets: string[] | undefined, { targetLists: lists = [], build, image }: AuditOptions): string {
  const selection = [
    ...lists.flatMap((list) => ['--targets', list]),
    ...(build ? ['--build'] : []),
    ...(image ? ['--image', image] : []),
  ];
  return ['audit-cleanroom', ...(targets ? [...targets, ...selection] : [])].map(shellWord).join(' ');
}

export function addInitCommand(program: Command, invocation: Invocation): void {
  const command = program.command('init').description('write a starting audit.config.json from what the targets hold');
  command.argument('[target...]').option('--force', 'overwrite the config');
  addFleetFlags(command).action(
    async (targets: string[], { force, config, ...flags }: AuditOptions & { force?: boolean }) => {
      const file = String(config ?? DEFAULT_CONFIG);
      if (existsSync(file) && !force)
        throw new UsageError(`${file} exists. Name another file with --config, or overwrite it with --force`);
      const report = await auditWithProgress(
        targets,
        { ...flags, config: {}, allowEnv: flags.allowEnv ?? [] },
        invocation.signal,
      );
      const [unexamined, ...more] = report.images.filter(({ gaps }) => gaps.length > 0);
      if (unexamined)
        warn(
          `${plural(more.length + 1, 'image')} could not be examined, such as ${unexamined.target}: ${unexamined.gaps[0]?.reason}`,
        );
      invocation.exitCode = unexamined ? 3 : 0;
      if (report.images.every(({ checks }) => checks.ran.length === 0)) return;

      const preset =
        flags.preset && (presetNames().includes(flags.preset) ? flags.preset : relative(dirname(file), flags.preset));
      // A dataset or a task's folder holds the answers, and a long list would swamp the config, so those stay where
      // they are.
      const hasPreset = report.images.some((image) => image.preset);
      const hasFolders = hasPreset && targets.some((target) => existsSync(target));
      const keepsList =
        hasFolders ||
        (flags.targetLists &&
          !flags.targetLists.includes('-') &&
          (hasPreset || report.images.length > MOST_IMAGES_LISTED));
      const listed = keepsList
        ? []
        : report.images.map(({ target, id, image }) => (image && id === target ? { id, image } : target));
      const text = starterConfig(report, { preset, user: flags.user, platform: flags.platform }, [...new Set(listed)]);
      await writeAtomically(file, text);
      await print(`Wrote ${file}. Review it, then run: ${commandFor(keepsList ? targets : undefined, flags)}\n`);
    },
  );
}
