import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { basename, delimiter, join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import type { Container } from '../image/engine/container.js';
import { inspectImage } from '../image/engine/images.js';
import type { Session } from '../image/engine/session.js';
import { platformName, samePlatform } from '../image/info.js';
import { readTar } from '../scan/archives/tar.js';
import { type PackedFile, packTar } from '../scan/archives/tar-writer.js';
import { Bytes } from '../scan/bytes.js';

type Tool = 'busybox' | 'strace';
type Files = Map<string, Buffer>;

const DEFAULT_IMAGE = 'audit-cleanroom-toolbox';
const HOW_TO_GET = `Install busybox-static and strace on this machine, or build the helper image from this package's toolbox folder: docker build -t ${DEFAULT_IMAGE} toolbox`;

/** The libraries of one of the host's own programs: none for a static one. */
function librariesOf(program: string): Promise<string[]> {
  return new Promise((resolve) =>
    execFile('ldd', [program], (_, stdout) => resolve(stdout.match(/\/\S+(?= \(0x)/g) ?? [])),
  );
}

async function fromHost(tool: Tool): Promise<Files | undefined> {
  const program = (process.env.PATH ?? '')
    .split(delimiter)
    .map((folder) => join(folder, tool))
    .find(existsSync);
  if (!program) return undefined;
  const libraries = await librariesOf(program);
  if (tool === 'busybox' && libraries.length > 0) return undefined;
  const files: Files = new Map([[tool, await readFile(program)]]);
  for (const library of libraries) files.set(basename(library).replace(/^ld-.*/, 'ld.so'), await readFile(library));
  return files;
}

/** Our own programs, for images that lack them. They are copied in through the engine, which may be remote. */
export class Toolbox {
  /** Where they stand in a container. An image cannot guess it, so it cannot hide anything there. */
  readonly folder: string;
  private readonly loaded = new Map<Tool, Files>();

  /** With `image`, the host's programs are not used. */
  constructor(
    private readonly session: Session,
    private readonly image?: string,
  ) {
    this.folder = `/.audit-cleanroom-${session.ownership.runId}`;
  }

  /** Returns the command that runs the tool, and a step that puts it into a container with `folder` as a volume. */
  async prepare(
    tool: Tool,
    signal: AbortSignal,
  ): Promise<{
    command: string[];
    install(container: Container, signal: AbortSignal, extra?: PackedFile[]): Promise<void>;
  }> {
    const files = this.loaded.get(tool) ?? (await this.load(tool, signal));
    this.loaded.set(tool, files);
    const { folder } = this;
    const loader = tool === 'strace' && files.has('ld.so') ? [`${folder}/ld.so`, '--library-path', folder] : [];
    const packed = Array.from(files, ([name, data]) => ({ name, bytes: Bytes.of(data), mode: 0o755 }));
    return {
      command: [...loader, `${folder}/${tool}`],
      install: async (container, own, extra = []) =>
        container.putArchive(folder, await buffer(packTar([...packed, ...extra])), own),
    };
  }

  private async load(tool: Tool, signal: AbortSignal): Promise<Files> {
    const hostFits = samePlatform(platformName(process.platform, process.arch), this.session.engine.platform);
    const files = (hostFits && !this.image ? await fromHost(tool) : undefined) ?? (await this.fromImage(signal));
    if (!files?.has(tool)) throw new Error(`there is no ${tool} for the toolbox. ${HOW_TO_GET}`);
    return files;
  }

  private async fromImage(signal: AbortSignal): Promise<Files | undefined> {
    const image = await inspectImage(this.session.engine, this.image ?? DEFAULT_IMAGE, signal);
    if (!image) return undefined;
    const container = await this.session.create({ Image: image.info.imageId, Cmd: ['never-started'] }, signal);
    try {
      const chunks = await container.archive('/toolbox', signal);
      if (!chunks) return undefined;
      const tar = Bytes.of(await buffer(chunks));
      const files = [...readTar(tar, true)].filter(({ type }) => type === 'file');
      return new Map(files.map(({ name, offset, size }) => [basename(name), tar.read(offset, size)]));
    } finally {
      await this.session.remove('containers', container.id);
    }
  }
}
