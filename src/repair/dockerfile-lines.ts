import { type Dockerfile, type Instruction, ModifiableInstruction } from 'dockerfile-ast';
import type { Finding, LayerRef } from '../checks/finding.js';
import { matchSteps } from '../facts/brief/layer-steps.js';
import { argumentsOf, type ContextFile, filesOf, finalInstructions, toBuildStep } from '../facts/brief/recipe.js';

type Located = Pick<Finding, 'place' | 'name' | 'layer' | 'message'>;

/** What a COPY or ADD brought to a path. */
interface CopiedFile {
  /** In the build's context. */
  name: string;
  /** The instruction has this very name as a source, and no other source. */
  isOnlySource: boolean;
}

const squeezed = (text: string): string => text.replace(/[\s\\"']+/g, '');
const bodyOf = (instruction: Instruction): string => squeezed(instruction.getArgumentsContent() ?? '');

export const lineOf = (instruction: Instruction): number => instruction.getRange().start.line + 1;

/** Tells which instruction of a Dockerfile brought a finding. */
export class DockerfileLines {
  private readonly instructions: Instruction[];
  private readonly byLayer = new Map<number, Instruction>();

  /** `redact` is the one that the report has been through. */
  constructor(
    private readonly dockerfile: Dockerfile,
    target: string | undefined,
    layers: LayerRef[],
    private readonly redact: (text: string) => string,
  ) {
    this.instructions = finalInstructions(dockerfile, target);
    for (const [{ index }, at] of matchSteps(layers, this.instructions.map(toBuildStep)))
      this.byLayer.set(index, this.instructions[at] as Instruction);
  }

  instructionOf({ place, name = '', layer, message }: Located): Instruction | undefined {
    const setting = (keyword: string, key: string): Instruction | undefined =>
      this.instructions.findLast(
        (each) => each.getKeyword() === keyword && argumentsOf(each).some((word) => word.split('=')[0] === key),
      );
    if (layer) return this.byLayer.get(layer.index);
    if (place === 'env') return setting('ENV', name);
    if (place === 'config') return setting('LABEL', name.replace(/^Labels\./, ''));
    const withSecrets = this.instructions.filter(
      (each) => this.redact(each.getTextContent()) !== each.getTextContent(),
    );
    const isQuoted = (each: Instruction): boolean =>
      squeezed(message).includes(squeezed(this.redact(each.getArgumentsContent() ?? '')).slice(0, 60));
    return place === 'history' ? withSecrets.find(isQuoted) : undefined;
  }

  /** The file of the context that an instruction copied to a path. */
  copiedFile(instruction: Instruction, path: string, size: number, context: ContextFile[]): CopiedFile | undefined {
    const sources = sourcesOf(instruction);
    const [best] = sources
      .flatMap((source) => broughtBy(source, context))
      .filter((file) => file.size === size && path.endsWith(`/${file.below}`))
      .sort((a, b) => b.below.length - a.below.length);
    if (!best || (sources.includes(best.name) && sources.length > 1)) return undefined;
    return { name: best.name, isOnlySource: sources.includes(best.name) };
  }

  /** Whether any other instruction, of any stage, copies the file too or has its name. The build may need it then. */
  isUsedElsewhere(name: string, by: Instruction, context: ContextFile[]): boolean {
    const others = this.dockerfile.getInstructions().filter((each) => lineOf(each) !== lineOf(by));
    const ownName = name.slice(name.lastIndexOf('/') + 1);
    return others.some(
      (each) =>
        bodyOf(each).includes(ownName) ||
        sourcesOf(each).some((source) => broughtBy(source, context).some((file) => file.name === name)),
    );
  }
}

/** Of a COPY or ADD from the context. */
function sourcesOf(instruction: Instruction): string[] {
  const flags = instruction instanceof ModifiableInstruction ? instruction.getFlags() : [];
  if (!['COPY', 'ADD'].includes(instruction.getKeyword()) || flags.some((flag) => flag.getName() === 'from')) return [];
  return argumentsOf(instruction)
    .slice(0, -1)
    .map((word) => word.replace(/^(\.?\/)+|\/+\.?$/g, '') || '.');
}

const broughtBy = (source: string, context: ContextFile[]): ReturnType<typeof filesOf> =>
  source === '.' ? context.map((file) => ({ ...file, below: file.name })) : filesOf(source, context);
