import { CHECKS } from '../checks/index.js';
import { loadConfig } from '../config/config.js';
import { loadPreset } from '../config/preset.js';
import { mergeSettings } from '../config/settings.js';
import { UsageError } from '../model/errors.js';
import type { TargetSpec } from '../model/spec.js';
import { resolveTargets } from '../targets/resolve.js';
import type { Options } from './options.js';

export async function planTargets(options: Options): Promise<TargetSpec[]> {
  const checkIds = CHECKS.map(({ id }) => id);
  const config = await loadConfig(options.config, checkIds);
  const presetName = options.preset ?? config.preset;
  const preset = presetName ? await loadPreset(presetName, options.preset ? '.' : config.folder, checkIds) : undefined;
  const { targets, targetLists: lists, image, filter, exclude, user, platform, allowEnv } = options;
  const overrides = mergeSettings({ user, platform, allowEnv });
  const specs = await resolveTargets({ targets, lists, config, preset, image, filter, exclude, overrides });
  const running = specs.find(({ image }) => image.startsWith('container:'));
  if (running && (options.noStart || options.trace || options.decoyEnv.length > 0)) {
    throw new UsageError(
      `${running.target} is already running, so --no-start, --trace and --decoy-env cannot apply to it`,
    );
  }
  return specs;
}
