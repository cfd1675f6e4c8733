import { existsSync, readFileSync } from 'node:fs';
import { relative, sep } from 'node:path';
import { createTwoFilesPatch } from 'diff';
import type { Finding, LayerRef, SourceLine } from '../checks/finding.js';
import type { BuildPlan } from '../image/build/context.js';
import { type BuildContext, ignoreFileOf, readContext } from '../image/build/context.js';
import { parseDockerfile } from '../image/build/dockerfile.js';
import { literalGlob } from '../util/glob.js';
import { outerPath } from '../util/paths.js';
import { DockerfileLines, lineOf } from './dockerfile-lines.js';

const shownPath = (file: string): string => relative('.', file).replaceAll(sep, '/');

/** As `git apply` takes it. With no `before`, the file is new. */
function diffOf(file: string, before: string | undefined, after: string): string {
  const name = shownPath(file);
  const patch = createTwoFilesPatch(
    before === undefined ? '/dev/null' : `a/${name}`,
    `b/${name}`,
    before ?? '',
    after,
    undefined,
    undefined,
    { context: 1 },
  );
  return patch.replace(/^=+\n/, '');
}

/** The Dockerfile and the context from which a task's image is built. */
export class TaskSource {
  private readonly lines: DockerfileLines;
  private readonly text: string;

  private constructor(
    private readonly plan: BuildPlan,
    private readonly file: string,
    private readonly context: BuildContext,
    layers: LayerRef[],
    private readonly redact: (text: string) => string,
  ) {
    this.text = context.dockerfile.toString();
    this.lines = new DockerfileLines(parseDockerfile(context), plan.target, layers, redact);
  }

  /** Undefined where there is no Dockerfile to read. `--build` reports what is wrong with one. */
  static async open(
    plan: BuildPlan,
    layers: LayerRef[],
    redact: (text: string) => string,
  ): Promise<TaskSource | undefined> {
    if (!('file' in plan.dockerfile)) return undefined;
    const context = await readContext(plan).catch(() => undefined);
    return context && new TaskSource(plan, plan.dockerfile.file, context, layers, redact);
  }

  lineOf(finding: Finding): SourceLine | undefined {
    const instruction = this.lines.instructionOf(finding);
    return instruction && { file: this.redact(shownPath(this.file)), line: lineOf(instruction) };
  }

  /** A diff that keeps these files out of the next build, as far as that is sure to leave the build working. */
  diffWithout(findings: Finding[]): string | undefined {
    const { lines, text, file } = this;
    const files = this.context.entries.filter(({ type }) => type === 'file');
    const [ignored, deletedLines] = [new Set<string>(), new Set<number>()];
    for (const finding of findings) {
      const instruction = lines.instructionOf(finding);
      const copied =
        instruction && lines.copiedFile(instruction, outerPath(finding.path ?? ''), finding.file?.size ?? -1, files);
      if (!instruction || !copied || lines.isUsedElsewhere(copied.name, instruction, files)) continue;
      const { start, end } = instruction.getRange();
      if (copied.isOnlySource) for (let line = start.line; line <= end.line; line++) deletedLines.add(line);
      else ignored.add(copied.name);
    }
    const shorter = text
      .split(/(?<=\n)/)
      .filter((_, line) => !deletedLines.has(line))
      .join('');
    const diffs = [
      ...(ignored.size > 0 ? [this.ignoring(ignored)] : []),
      ...(deletedLines.size > 0 ? [diffOf(file, text, shorter)] : []),
    ];
    // With a secret masked in it, it would not apply.
    return diffs.filter((diff) => this.redact(diff) === diff).join('') || undefined;
  }

  private ignoring(names: Set<string>): string {
    const file = ignoreFileOf(this.plan);
    const before = existsSync(file) ? readFileSync(file, 'utf8') : undefined;
    const ending = before?.includes('\r\n') ? '\r\n' : '\n';
    const added = [...names].sort().map(
      (name) =>
        literalGlob(name)
          .replace(/\\([(){}+@|])/g, '$1')
          .replace(/^#/, '/#') + ending,
    );
    return diffOf(file, before, (before && !before.endsWith('\n') ? before + ending : (before ?? '')) + added.join(''));
  }
}
