import type { Content } from '../scan/entry.js';
import { isFile } from './reference.js';

export interface ImageConfig {
  User?: string;
  Env?: string[] | null;
  Entrypoint?: string[] | null;
  Cmd?: string[] | null;
  WorkingDir?: string;
  Labels?: Record<string, string> | null;
  Volumes?: Record<string, unknown> | null;
  [other: string]: unknown;
}

export interface HistoryStep {
  createdBy: string;
  comment: string;
  /** Seconds since 1970. */
  created: number;
  /** Known from a config file. The engine tells only `size`. */
  makesLayer?: boolean;
  size?: number;
}

export interface ImageInfo {
  imageId: string;
  digest?: string;
  platform: string;
  config: ImageConfig;
  /** Free text that travels with the image: author, comment, annotations, the builder's own config. */
  notes: Record<string, unknown>;
  /** Oldest first. */
  history: HistoryStep[];
  diffIds: string[];
}

/** A document that is published with an image, such as its provenance. */
export interface Attestation {
  name: 'provenance' | 'attestation';
  content: Content;
}

const ARCHITECTURES: Record<string, string> = { x86_64: 'amd64', x64: 'amd64', aarch64: 'arm64' };

export function platformName(os: string, architecture: string, variant?: string): string {
  return [os, ARCHITECTURES[architecture] ?? architecture, variant].filter(Boolean).join('/');
}

/** A variant counts only where both sides name one. */
export function samePlatform(a: string, b: string): boolean {
  const right = b.split('/');
  return a.split('/').every((part, index) => part === (right[index] ?? part));
}

/** Splits `NAME=value`. */
export function splitVariable(variable: string): [name: string, value: string] {
  const at = variable.indexOf('=');
  return at < 0 ? [variable, ''] : [variable.slice(0, at), variable.slice(at + 1)];
}

export function withoutTag(image: string): string {
  return /^sha256:[0-9a-f]+$/.test(image) ? image : image.replace(/@sha256:.*$/, '').replace(/:[^:/]*$/, '');
}

/** An image of a file is known by its own name, so that a baseline still fits when the file is called otherwise. */
export function idInArchive(id: string, name: string | undefined, isAlone: boolean): string {
  if (name === undefined || withoutTag(name) === name) return isAlone ? id : `${id}:${name}`;
  return isFile(id) ? withoutTag(name) : id;
}
