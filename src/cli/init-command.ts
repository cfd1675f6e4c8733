import { existsSync } from 'node:fs';
import { dirname, relative } from 'node:path';
import type { Command } from 'commander';
import { isFile } from '../image/reference.js';
import type { Report } from '../report/report.js';
import type { AuditOptions } from '../run/options.js';
import { starterConfig } from '../run/starter-config.js';
import { DEFAULT_CONFIG } from '../task/config/config.js';
import { presetNames } from '../task/config/preset.js';
import { writeAtomically } from '../util/atomic-write.js';
import { UsageError } from '../util/errors.js';
import { plural, shellWord, sortedBy } from '../util/text.js';
import { auditWithProgress } from './audit-command.js';
import { addFleetFlags } from './flags.js';
import type { Invocation } from './invocation.js';
import { print, safeMessage, warn } from './terminal.js';

const MOST_IMAGES_LISTED = 30;

/** The config now has these settings, or they would only repeat one run's choice. */
const IN_CONFIG = ['force', 'preset', 'allowEnv', 'shard'];
/** These choose the targets, so they go where the config lists those. */
const SELECTING = ['targetLists', 'image', 'build', 'filter', 'exclude', 'changedSince'];

/** The audit that goes with the new config, with the flags that were given. Without `targets`, the config lists them. */
function commandFor(targets: string[] | undefined, command: Command): string {
  const options = sortedBy(command.options, (option) => String(!SELECTING.includes(option.attributeName())));
  const flags = options.flatMap((option) => {
    const key = option.attributeName();
    const value: unknown = command.getOptionValue(key);
    if (value === undefined || IN_CONFIG.includes(key) || (!targets && SELECTING.includes(key))) return [];
    return [value].flat().flatMap((each) => (each === true ? `${option.long}` : [`${option.long}`, String(each)]));
  });
  const readsAsCommand = command.parent?.commands.some((each) => each.name() === targets?.[0]);
  return ['audit-cleanroom', ...(readsAsCommand ? ['audit'] : []), ...(targets ?? []), ...flags]
    .map(shellWord)
    .join(' ');
}

/**
 * Whether the targets stay on the command line. The config lists bare names only, so it would lose their answers and
 * a row's other settings, and it reads a file's path from its own folder. A long list would swamp it.
 */
function keepsTargets(targets: string[], flags: AuditOptions, { images }: Report, file: string): boolean {
  const { targetLists: lists = [], patch, testPatch, answers, baseCommit, quick } = flags;
  const hasPreset = images.some((image) => image.preset);
  const sources = [...lists, ...targets.filter((target) => existsSync(target))];
  // --quick compares no answer, so its report does not tell whether a list has any.
  const mayHaveAnswers =
    [patch, testPatch, answers, baseCommit].some(Boolean) ||
    images.some(({ compared }) => compared?.length) ||
    sources.some((source) => hasPreset || (quick && !source.endsWith('.txt')));
  const hasFiles = dirname(file) !== '.' && images.some(({ target }) => isFile(target));
  const mayHaveSettings = lists.some((list) => list !== '-' && !list.endsWith('.txt'));
  const isLong = lists.length > 0 && !lists.includes('-') && images.length > MOST_IMAGES_LISTED;
  return mayHaveAnswers || mayHaveSettings || hasFiles || isLong;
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
      const keepsList = keepsTargets(targets, flags, report, file);
      const listed = keepsList
        ? []
        : report.images.map(({ target, id, image }) => (image && id === target ? { id, image } : target));
      const settings = { preset, user: flags.user, platform: flags.platform };
      const text = starterConfig(report, settings, [...new Set(listed)], flags.allowEnv);
      await writeAtomically(file, text);
      const next = commandFor(keepsList ? targets : undefined, command);
      await print(safeMessage(`Wrote ${file}. Review it, then run: ${next}\n`));
      if (keepsList && flags.targetLists?.includes('-')) await print('Give it the same list on standard input.\n');
    },
  );
}
