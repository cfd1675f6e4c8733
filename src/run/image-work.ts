import type { ImageLayers } from '../image/sources/image-layers.js';
import type { OpenImage } from '../image/sources/open-image.js';
import type { PackedMount } from '../sandbox/mounts.js';
import type { Spool } from '../scan/spool.js';
import type { Task } from '../task/task.js';
import type { Deadline } from '../util/time.js';
import type { Answers } from './answer-keys.js';
import type { OtherService } from './service-images.js';

/** The agent's open image, and what the stages of its audit share. */
export interface ImageWork {
  task: Task;
  answers: Answers;
  image: OpenImage;
  /** The agent. */
  user: string;
  layers: ImageLayers;
  /** With the uploads of all steps. */
  mounts: PackedMount[];
  others: OtherService[];
  /** Holds the files of the mounts and the containers. */
  spool: Spool;
  deadline: Deadline;
}

export const workdirOf = ({ task, image }: Pick<ImageWork, 'task' | 'image'>): string =>
  task.agent.workdir ?? (image.info.config.WorkingDir || '/');
