import type { LayerRef } from '../../checks/finding.js';
import { withoutTag } from '../../image/info.js';
import { isFile } from '../../image/reference.js';
import type { ImageReport, Repair, Status } from '../report.js';
import { activityLines, commandEnding } from './activity.js';
import { labelOf, shortId, stepText } from './causes.js';
import { comparedText } from './compared.js';
import { proofText } from './proof.js';
import { outcomeOf, repairLines } from './repair.js';

const MOST_LINES = 300;

const REPAIR_LABELS: Record<string, string> = { do: 'Repair', left: 'Not repaired' };

type Labelled = [label: string, text: string];

/** What the HTML page says of an image, besides its findings. */
export interface ImageDescription {
  name: string;
  /** The task's id, where the name does not show it. */
  task?: string;
  aliases: string[];
  status: Status;
  /** The first digits of the audited image's id, as `docker images` shows them. */
  shortId?: string;
  ids: { label: string; id: string; name?: string }[];
  facts: Labelled[];
  /** The build step of each layer. The agent's service has no name. */
  services: { name?: string; steps: string[] }[];
  activity: string[];
  repair?: { outcome: string; lines: Labelled[]; diff?: string[] };
}

function listIds({ imageId, image, digest, repair, services = [] }: ImageReport): ImageDescription['ids'] {
  const audited =
    repair && imageId !== repair.original
      ? [
          { label: 'Repaired image', id: imageId, name: repair.image },
          { label: 'Original image', id: repair.original, name: image },
        ]
      : [{ label: 'Image', id: imageId, name: image }];
  return [
    ...audited,
    { label: 'Digest', id: digest === imageId ? undefined : digest },
    ...services.map((service) => ({ label: `Service ${service.name}`, id: service.imageId, name: service.image })),
  ].flatMap(({ id, ...rest }) => (id ? { id, ...rest } : []));
}

function listFacts(image: ImageReport): Labelled[] {
  const facts = {
    Platform: image.platform,
    "Agent's user": image.user,
    Answers: comparedText(image),
    Proof: proofText(image),
    Baseline: image.knownFrom && `That of ${image.knownFrom} was applied.`,
    Command: image.command && commandEnding(image.command),
  };
  return Object.entries(facts).filter((fact): fact is Labelled => Boolean(fact[1]));
}

const describeRepair = (repair: Repair): ImageDescription['repair'] => ({
  outcome: `fix: ${outcomeOf(repair)}`,
  lines: repairLines(repair, MOST_LINES).map(([label, text]) => [REPAIR_LABELS[label] ?? label, text]),
  diff: repair.diff?.trimEnd().split(/\r?\n/),
});

const listSteps = (layers: LayerRef[] = []): string[] => layers.map(({ createdBy }) => stepText(createdBy));

export function describeImage(image: ImageReport): ImageDescription {
  const { id, target, status, layers, services = [], activity, repair } = image;
  const nameShowsId = isFile(target) || id === target || id === withoutTag(target);
  return {
    name: labelOf(image),
    task: nameShowsId ? undefined : id,
    aliases: [id, image.image, image.tag, repair?.image].filter((alias) => alias !== undefined),
    status,
    shortId: image.imageId && shortId(image.imageId),
    ids: listIds(image),
    facts: listFacts(image),
    services: [
      { steps: listSteps(layers) },
      ...services.map(({ name, layers }) => ({ name, steps: listSteps(layers) })),
    ],
    activity: activity ? activityLines(activity, false).slice(0, MOST_LINES) : [],
    repair: repair && describeRepair(repair),
  };
}
