import { hasScheme, isImageName } from '../../image/reference.js';
import { digestOf } from '../../util/text.js';
import type { TaskFacts } from '../layouts/layout.js';
import { isNamedImage } from '../layouts/layout.js';
import { isInReach, leftOutGap, plainService, verifierServices } from '../services.js';
import type { Service, TargetSettings, Task, TaskStep } from '../task.js';
import { describedSteps, withUploads } from './described.js';

/** A target while its settings may still be merged and compared. What they say of the agent stands at the top. */
export interface TargetSpec
  extends TargetSettings,
    Pick<
      Task,
      | 'target'
      | 'id'
      | 'image'
      | 'aliases'
      | 'fleetAllow'
      | 'preset'
      | 'folder'
      | 'taskConfig'
      | 'answersExpectedBy'
      | 'gaps'
    > {
  /** `image` is then the tag that it gets. */
  isBuilt: boolean;
  facts?: TaskFacts;
}

const BUILT_REPOSITORY = 'audit-cleanroom-built';

/** The tag tells apart tasks of one name in different folders. */
export function builtName(id: string, origin: string): string {
  const name =
    id
      .toLowerCase()
      .match(/[a-z\d]+/g)
      ?.join('-')
      .slice(0, 150)
      .replace(/-$/, '') ?? 'task';
  return `${BUILT_REPOSITORY}/${name}:${digestOf(origin, 8)}`;
}

/** A task may name only an image of the engine or a registry for these, and no file or container of this machine. */
function withImage(service: Service, id: string, mayBuild: boolean): Service {
  const { name, image, recipe } = service;
  if (recipe && mayBuild) return { ...service, isBuilt: true, image: builtName(`${id}-${name}`, recipe.context) };
  return { ...service, image: isNamedImage(image) && isImageName(image) && !hasScheme(image) ? image : '' };
}

/** `made` has the services in the order of `stated`. One that names what another builds gets that one's image. */
function sharingImages(stated: Service[], made: Service[]): Service[] {
  return made.map((service, at) => {
    const own = stated[at];
    const maker =
      own?.image && !own.recipe
        ? made[stated.findIndex(({ image, recipe }) => recipe && image === own.image)]
        : undefined;
    return maker && at > 0 ? { ...service, image: maker.image, recipe: maker.recipe, isBuilt: maker.isBuilt } : service;
  });
}

const inTurn = (first?: string, second?: string): string | undefined =>
  first && second ? `(${first}\n) && (${second}\n)` : (first ?? second);

/** V8 gives each object that starts with a large spread a hidden class of its own, which takes a kilobyte. */
const inSharedShape = (task: Task): Task => Object.fromEntries(Object.entries(task)) as unknown as Task;

/** `mayBuild` is for the images beside the agent's. */
export function toTask(spec: TargetSpec, mayBuild: boolean): Task {
  const { platform, entrypoint, command, env, startUser, startWorkdir, user, workdir, isBuilt, facts, ...more } = spec;
  const { bugPatch, dockerfile, compose, composeEnv, files, instruction, agentSetup, ...rest } = more;
  const { id, image } = spec;
  const [stated = plainService(), ...sideCars] = facts?.services ?? [];
  const agent = { ...stated, image, isBuilt, platform, entrypoint, command, env, startUser, startWorkdir };
  const made = sharingImages([stated, ...sideCars], [agent, ...sideCars.map((each) => withImage(each, id, mayBuild))]);
  const { value: services, gaps: ofUploads } = withUploads(made, files);
  const [service = agent] = services;
  const steps = (facts?.steps ?? describedSteps(spec)).map(({ verifier, ...step }): TaskStep => {
    const own = verifier?.services?.map((each) => withImage(each, `${id}-verifier`, mayBuild));
    return {
      ...step,
      verifier: verifier && { ...verifier, services: own && sharingImages(verifier.services ?? [], own) },
    };
  });
  const missing = services.slice(1).filter((each) => !each.image);
  const gaps = missing.flatMap((each) => (isInReach(each, services) ? leftOutGap(`the service ${each.name}`) : []));
  return inSharedShape({
    ...rest,
    patch: spec.patch ?? (bugPatch && { ...bugPatch, isReversed: true }),
    setup: inTurn(facts?.harness?.setup, spec.setup),
    services,
    agent: { service, user, workdir },
    harness: facts?.harness,
    steps,
    testAssets: facts?.testAssets,
    hostAccess: facts?.hostAccess ?? [],
    leftOut: [
      ...missing.map(({ name }) => `the service ${name}`),
      ...(verifierServices({ steps }).some((each) => !each.image) ? ["the verifier's image"] : []),
      ...(facts?.leftOut ?? []),
    ],
    gaps: [...spec.gaps, ...ofUploads, ...gaps],
  });
}
