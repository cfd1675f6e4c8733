/** The images of a task beside the agent's: those of its side-cars, and of its verifiers. */
import type { OpenImage } from '../image/sources/open-image.js';
import { packMounts } from '../sandbox/mounts.js';
import type { Member } from '../sandbox/sandbox.js';
import { allServices, inService } from '../task/services.js';
import type { Service, Task } from '../task/task.js';
import { type Collected, Gaps } from '../util/gaps.js';
import { uniqueBy } from '../util/text.js';
import { Deadline } from '../util/time.js';
import { buildImage, findImages } from './open-target.js';
import type { Services } from './services.js';

/** By the `image` of their services. */
export type ServiceImages = Map<string, OpenImage>;

/** Another service, ready to be started or judged. */
export interface OtherService extends Pick<Member, 'service' | 'mounts'> {
  /** As findings name it. */
  label: string;
  image: OpenImage;
}

const othersOf = (task: Task): Service[] => allServices(task).slice(1);

function labelOf(service: Service, { steps }: Task): string {
  return steps.some(({ verifier }) => verifier?.services?.[0] === service) ? 'verifier' : service.name;
}

/** Builds, pulls or finds each. One that cannot be had is a gap. The caller closes them. */
export async function openServiceImages(task: Task, services: Services): Promise<Collected<ServiceImages>> {
  const { job, options, signal } = services;
  const gaps = new Gaps();
  const images: ServiceImages = new Map();
  // `run` judges only what its command did.
  const wanted = (job.mode === 'run' ? task.services.slice(1) : othersOf(task)).filter(
    ({ image }) => image && image !== task.agent.service.image,
  );
  const open = async (service: Service): Promise<void> => {
    const own = new Gaps();
    const label = labelOf(service, task);
    const builtId = await own.attempt({ probe: 'build' }, () => buildImage(service, `${task.id}/${label}`, services));
    const source = job.mode === 'no-start' ? options.source : 'engine';
    if (own.all.length === 0)
      await own.attempt({ probe: 'image' }, async () => {
        const deadline = new Deadline(options.timeout, signal);
        const [image] = await (await findImages(service, deadline, services, { builtId, source })).open();
        if (image) images.set(service.image, image);
      });
    gaps.add(...inService(label, own.all));
  };
  await Promise.all(uniqueBy(wanted, ({ image }) => image).map(open));
  return gaps.with(images);
}

/** Those whose image is at hand, which may be the agent's. */
export async function prepareOthers(
  task: Task,
  imageOf: (service: Service) => OpenImage | undefined,
  tools: Parameters<typeof packMounts>[2],
  deadline: Deadline,
): Promise<Collected<OtherService[]>> {
  const gaps = new Gaps();
  const others: OtherService[] = [];
  for (const service of othersOf(task)) {
    const [image, label] = [imageOf(service), labelOf(service, task)];
    if (!image) continue;
    const packed = await packMounts(service.mounts, '/', tools, deadline);
    gaps.add(...inService(label, packed.gaps));
    others.push({ service, label, image, mounts: packed.value });
  }
  return gaps.with(others);
}
