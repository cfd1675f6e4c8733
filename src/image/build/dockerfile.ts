import {
  Arg,
  type Dockerfile,
  DockerfileParser,
  Env,
  From,
  type Instruction,
  ModifiableInstruction,
} from 'dockerfile-ast';
import { oncePer } from '../../util/shared.js';
import { toText } from '../../util/text-file.js';
import { isImageName } from '../reference.js';
import type { BuildContext } from './context.js';

export interface DockerfileFacts {
  /** The images that the build starts from, copies from or mounts. */
  images: string[];
  /** What its `ARG` and `ENV` lines set, as `NAME=value`. */
  variables: string[];
}

interface BuildOptions {
  args: Record<string, string>;
  target?: string;
  platforms: { build: string; target: string };
  /** It skips the stages that the target does not use, and obeys `syntax=`. */
  usesBuildKit: boolean;
}

interface Stage {
  name?: string;
  /** Images and other stages. */
  sources: string[];
}

/** The arguments that BuildKit sets by itself, such as TARGETARCH. */
function platformArguments(platforms: BuildOptions['platforms']): [string, string][] {
  return Object.entries(platforms).flatMap(([role, platform]) => {
    const [OS = '', ARCH = '', VARIANT = ''] = platform.split('/');
    const parts = Object.entries({ PLATFORM: platform, OS, ARCH, VARIANT });
    return parts.map(([part, value]): [string, string] => [role.toUpperCase() + part, value]);
  });
}

function sourcesOf(instruction: Instruction): string[] {
  if (instruction instanceof From) return [instruction.getImage() ?? ''];
  const flags = instruction instanceof ModifiableInstruction ? instruction.getFlags() : [];
  return flags.flatMap(
    (flag) => /(?:^--|^--mount=(?:.*,)?)from=([^,]+)/.exec(`--${flag.getName()}=${flag.getValue()}`)?.[1] ?? [],
  );
}

function imagesOf(stages: Stage[], { target, usesBuildKit }: BuildOptions): string[] {
  const stageCalled = (source: string): Stage | undefined =>
    stages.find(({ name }, at) => name === source.toLowerCase() || String(at) === source);
  const last = (target && stageCalled(target)) || stages.at(-1);
  const built = new Set(
    usesBuildKit ? stages.filter((stage) => stage === last) : stages.slice(0, stages.indexOf(last as Stage) + 1),
  );
  const images: string[] = [];
  for (const stage of built) {
    for (const source of stage.sources) {
      const other = stageCalled(source);
      // `FROM node AS node` means the image.
      if (other && other !== stage) built.add(other);
      else if (source !== 'scratch') images.push(source);
    }
  }
  return images;
}

export const parseDockerfile = oncePer(({ dockerfile }: Pick<BuildContext, 'dockerfile'>) =>
  DockerfileParser.parse(toText(dockerfile)),
);

export function readDockerfile(dockerfile: Dockerfile, options: BuildOptions): DockerfileFacts {
  const values = new Map(platformArguments(options.platforms));
  const expand = (word: string): string =>
    word.replace(
      /\$(?:(\w+)|\{(\w+)(?::?-([^}]*))?\})/g,
      (_, bare, braced, fallback = '') => values.get(bare ?? braced) || fallback,
    );
  const stages: Stage[] = [];
  const variables: string[] = [];
  for (const instruction of dockerfile.getInstructions()) {
    if (instruction instanceof From) stages.push({ name: instruction.getBuildStage()?.toLowerCase(), sources: [] });
    stages.at(-1)?.sources.push(...sourcesOf(instruction).map(expand));
    for (const property of instruction instanceof Arg || instruction instanceof Env
      ? instruction.getProperties()
      : []) {
      const name = property.getName();
      const value =
        (instruction instanceof Arg ? options.args[name] : undefined) ?? expand(property.getValue() ?? `$${name}`);
      if (instruction instanceof Arg) values.set(name, value);
      variables.push(`${name}=${value}`);
    }
  }
  const frontends = dockerfile
    .getDirectives()
    .filter((each) => options.usesBuildKit && each.getName().toLowerCase() === 'syntax');
  const images = [...frontends.map((each) => each.getValue()), ...imagesOf(stages, options)];
  return { images: [...new Set(images)].filter(isImageName), variables };
}
