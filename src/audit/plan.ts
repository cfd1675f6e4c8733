import { CHECKS } from '../checks/index.js';
import { loadConfig } from '../config/config.js';
import { loadPreset } from '../config/preset.js';
import { mergeSettings, toSettings } from '../config/settings.js';
import { UsageError } from '../model/errors.js';
import type { TargetSpec } from '../model/spec.js';
import { taskFileIn } from '../targets/find-tasks.js';
import { type Plan, resolveTargets } from '../targets/resolve.js';
import { NameLookup } from './lookup.js';
import type { Options } from './options.js';

export async function planRun(options: Options): Promise<Plan> {
  const checkIds = CHECKS.map(({ id }) => id);
  // In a task's folder, the default config is that task's own.
  const ignoresDefault = options.noTaskConfig && taskFileIn('.');
  const config = await loadConfig(options.config ?? (ignoresDefault ? {} : undefined), checkIds);
  const presetName = options.preset ?? config.preset;
  const preset = presetName ? await loadPreset(presetName, options.preset ? '.' : config.folder, checkIds) : undefined;
  const { user, platform, allowEnv, patch, testPatch, answers, baseCommit } = options;
  const lookup = new NameLookup(options);
  const plan = await resolveTargets({
    ...options,
    lists: options.targetLists,
    config,
    preset,
    checkIds,
    overrides: mergeSettings({ user, platform, allowEnv }),
    argumentSettings: toSettings({ patch, testPatch, answers, baseCommit }, '.', 'config'),
    lookup,
  }).finally(() => lookup.close());
  const running = plan.specs.find(({ image }) => image.startsWith('container:'));
  if (running && (options.noStart || options.trace || options.decoyEnv.length > 0)) {
    throw new UsageError(
      `${running.target} is already running, so --no-start, --trace and --decoy-env cannot apply to it`,
    );
  }
  return plan;
}

export async function planTargets(options: Options): Promise<TargetSpec[]> {
  return (await planRun(options)).specs;
}
