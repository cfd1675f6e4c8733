import type { HistoryStep } from '../info.js';

const CHANGES_FILES =
  /^(?!\/bin\/sh -c #\(nop\) +(?!ADD|COPY))(?!(ENV|ARG|LABEL|CMD|ENTRYPOINT|USER|EXPOSE|VOLUME|SHELL|HEALTHCHECK|ONBUILD|STOPSIGNAL|MAINTAINER) )/;

/**
 * The history step that made each layer. A config file says which steps made one. The engine tells only sizes:
 * a layer with bytes belongs to the next step that has some, and one without to a step before that which could have made it.
 */
export function stepsOfLayers(history: HistoryStep[], hasBytes: boolean[]): (HistoryStep | undefined)[] {
  const stated = history.filter((step) => step.makesLayer ?? step.size);
  if (stated.length === hasBytes.length) return stated;
  if (history.some((step) => step.makesLayer !== undefined)) return hasBytes.map(() => undefined);
  let next = 0;
  return hasBytes.map((layerHasBytes, at) => {
    const rest = history.slice(next);
    const sized = rest.findIndex(({ size }) => size);
    const before = sized < 0 ? rest : rest.slice(0, sized);
    // Symlinks count towards a step's size, so a step with bytes may have made a layer with none.
    const hasSpare = rest.filter(({ size }) => size).length > hasBytes.slice(at).filter(Boolean).length;
    const likely = before.findIndex(({ createdBy }) => CHANGES_FILES.test(createdBy));
    const workdir = before.findIndex(({ createdBy }) => createdBy.includes('WORKDIR'));
    const choices = layerHasBytes ? [sized] : [hasSpare ? sized : -1, likely, workdir];
    const found = choices.find((index) => index >= 0);
    if (found === undefined) return undefined;
    next += found + 1;
    return rest[found];
  });
}
