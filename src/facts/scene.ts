import type { HostAccess } from '../image/engine/host-access.js';
import type { Attestation, ImageInfo } from '../image/info.js';
import type { Skip } from '../scan/coverage.js';
import type { Threads } from '../scan/pool.js';
import type { KnownValues } from '../scan/secrets/values.js';
import type { Task } from '../task/task.js';
import type { AnswerKey } from './answers/key.js';
import type { TaskView } from './brief/task-view.js';
import type { Runtime } from './runtime.js';
import type { StepRun } from './step-run.js';
import type { FileReader } from './view/file-reader.js';
import type { ImageFile } from './view/file-tree.js';
import type { View } from './view/view.js';

/** What is known of every image once its layers are scanned and its container is observed. */
export interface Scene {
  task: Task;
  image: ImageInfo;
  view: View;
  /** False under --quick, where the view holds only what is watched or mounted. */
  hasLayers: boolean;
  /** What the task asks of the host, and what a `container:` target has of it. */
  hostAccess: HostAccess[];
  attestations: Attestation[];
  /** Missing where nothing was started. */
  runtime?: Runtime;
  /** What the harness brings from the task's folder: its name there, its path in the view, and its files. */
  mounts: { name: string; path: string; files: Set<string> }[];
  /** The folder that the task works in, with links resolved. */
  workdir?: string;
  /** For a task that has one: whether the view shows its branch. */
  branch?: 'checked-out' | 'missing';
  /** When each layer was made, in seconds since 1970. */
  builtAt: number[];
  /** Missing where no answers are given. */
  key?: AnswerKey;
  /** For a terminal task. */
  taskView?: TaskView;
  /** Under --prove, for each step that could be run. */
  runs?: StepRun[];
  values: KnownValues;
}

export interface GatherPlan<T> {
  /** All that the result depends on. It is cached under this. Without one, it is not cached. */
  key?: unknown;
  /** The files whose bytes it may read. Their layers are fetched before it starts. */
  files: ImageFile[];
  gather(reader: FileReader, threads: Threads): Promise<T>;
}

/** Evidence that needs the bytes of files. A check declares those that it needs. */
export interface Gatherer<T> {
  /** The `probe` of its gaps. */
  name: string;
  /** Its result where it has nothing to read, or fails. */
  empty: T;
  plan(scene: Scene): GatherPlan<T> | undefined;
  /** What its result says that it did not read. */
  skipped?(result: T): SkippedFile[];
}

export interface SkippedFile {
  path: string;
  skip: Skip;
}
