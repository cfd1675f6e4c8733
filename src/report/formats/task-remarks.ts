import { groupBy, plural, someOf } from '../../util/text.js';
import type { ConfigChange, ImageReport } from '../report.js';
import { itemText } from './allowlist-remarks.js';

function presetRemarks(images: ImageReport[]): string[] {
  const used = [
    ...groupBy(
      images.flatMap(({ preset }) => preset ?? []),
      String,
    ),
  ];
  const names = used.map(([name, { length }]) =>
    length === images.length ? name : `${name} (${plural(length, 'task')})`,
  );
  return names.length > 0 ? [`Preset: ${names.join(', ')}.`] : [];
}

function buildRemarks(images: ImageReport[]): string[] {
  const kept = images.filter(({ built }) => built === 'kept');
  const removed = images.filter(({ built }) => built === 'removed');
  const where = kept.length === 1 ? kept[0]?.image : 'audit-cleanroom-built/*';
  return [
    ...(kept.length > 0
      ? [`Built ${plural(kept.length, 'image')}, kept in the engine as ${where}. With --remove-built none is kept.`]
      : []),
    ...(removed.length > 0
      ? [`Built ${plural(removed.length, 'image')}, removed after the audit. The builder's cache stays.`]
      : []),
  ];
}

function leftOutRemarks(images: ImageReport[], most: number): string[] {
  const lines = images.flatMap(({ target, leftOut }) =>
    leftOut ? `Left out of ${target}: ${leftOut.join(', ')}.` : [],
  );
  const more = lines.length - most;
  return more > 0
    ? [
        ...lines.slice(0, most),
        `Parts of ${plural(more, 'more task')} were left out: see --verbose or the JSON report.`,
      ]
    : lines;
}

function taskConfigRemarks(images: ImageReport[], most: number): string[] {
  return images.flatMap(({ taskConfig, allowed }) => {
    if (!taskConfig) return [];
    const { file, sha256: _, allow, ...lists } = taskConfig;
    const silenced = allowed.filter(({ allowedBy }) => allowedBy.source === 'task').map(itemText);
    const uses = [
      ...(allow ? [`allowed ${someOf(silenced, 5 * most) || 'nothing'}`] : []),
      ...Object.entries(lists).map(([key, values]) => `"${key}": ${values.join(', ')}`),
    ];
    return `The task's own config ${file} was used${uses.length > 0 ? `: ${uses.join('; ')}` : ''}.`;
  });
}

/** Never shortened to a count: whoever reviews a pull request has to see each. */
export function configChangeRemarks(changes: ConfigChange[], most: number): string[] {
  const sentences = changes.map(({ setting, entry, tasks, obeyed, silences }) => {
    const what = entry
      ? `${setting} entry ${JSON.stringify({ ...entry, source: undefined })}`
      : `value of "${setting}"`;
    const opening = `The new ${what}${tasks ? ` for ${someOf(tasks, most)}` : ''} was ${obeyed ? '' : 'not '}obeyed.`;
    const items = silences?.map(
      ({ id, check, path, name, fingerprint }) => `${check} ${path ?? name ?? fingerprint} in ${id}`,
    );
    const verb = setting === 'severity' ? 'lower' : 'silence';
    return items
      ? `${opening} It ${obeyed ? `${verb}s` : `would ${verb}`} ${someOf(items, 5 * most) || 'nothing'}.`
      : opening;
  });
  return changes.some(({ obeyed }) => !obeyed)
    ? [...sentences, '--accept-config-changes obeys the new settings.']
    : sentences;
}

/** The user's watched folders that no image has. */
export function watchRemarks(images: ImageReport[], most: number): string[] {
  const examined = images.filter(({ checks }) => checks.ran.length > 0);
  const watchers = groupBy(
    examined.flatMap(({ watch }) => watch ?? []),
    String,
  );
  const missing = groupBy(
    examined.flatMap(({ missingWatch }) => missingWatch ?? []),
    ({ path }) => path,
  );
  const nowhere = [...missing].filter(([path, some]) => some.length === watchers.get(path)?.length);
  const sentences = nowhere.slice(0, most).map(([path, some]) => {
    const likely = some.find((each) => each.likely)?.likely;
    return `The watched folder ${path} is in no image.${likely ? ` Did you mean ${likely}?` : ''}`;
  });
  const more = nowhere.length - most;
  return more > 0 ? [...sentences, `So are ${plural(more, 'more watched folder')}: see --verbose.`] : sentences;
}

/** How the tasks were read, built and started, as sentences that still need escaping. */
export function taskRemarks(images: ImageReport[], most: number, isBrief: boolean): string[] {
  const ofConfigs = taskConfigRemarks(images, most);
  const counted = `${plural(ofConfigs.length, 'task')} used a config of their own: see --verbose.`;
  return [
    ...watchRemarks(images, most),
    ...(isBrief && ofConfigs.length > most ? [counted] : ofConfigs),
    ...leftOutRemarks(images, most),
    ...buildRemarks(isBrief ? images.filter(({ built }) => built === 'kept') : images),
    ...(isBrief ? [] : presetRemarks(images)),
  ];
}
