/** Tells the made-up secrets of a terminal task from real ones. */
import { createPrivateKey, X509Certificate } from 'node:crypto';
import type { Gatherer } from '../../evidence/scene.js';
import type { ImageFile } from '../../filesystem/view.js';
import type { SecretHit } from '../../model/entry.js';
import { baseName, parentOf } from '../../model/paths.js';
import { isVendors } from '../../secrets/rules.js';
import { programsRunByBuild } from '../../task/build-programs.js';
import { commandsIn } from '../../task/scripts.js';
import type { TaskView } from '../../task/task-view.js';

export type Prop = 'stated' | 'named' | 'generated' | 'copy';

const MAKES_A_KEY = /^(openssl (req|genrsa|genpkey|ecparam|gendsa)|ssh-keygen(?!.* -[AyFRlp]\b))\b/;
const MADE_BY_A_PACKAGE = /^\/etc\/(ssh\/ssh_host_\w+_key|ssl\/private\/ssl-cert-snakeoil\.key)$/;
const CERTIFICATE = /\.(crt|cer|cert|pem)$/;
const LARGEST_PEM = 64 * 1024;

const holdsKey = ({ content }: ImageFile): boolean =>
  content.secrets?.some(({ rule }) => rule === 'private-key') ?? false;

/** The names of the files to which some shell text writes new keys. */
function keysMadeBy(script: string): string[] {
  return commandsIn(script.replace(/\\\r?\n/g, '')).flatMap((words) => {
    const command = words.slice(
      Math.max(
        0,
        words.findIndex((word) => /^(openssl|ssh-keygen)$/.test(word)),
      ),
    );
    if (!MAKES_A_KEY.test(command.join(' '))) return [];
    const names = command.filter((_, at) => /^(-keyout|-out|-f|>)$/.test(command[at - 1] ?? '')).map(baseName);
    const type = command.includes('-t') ? command[command.indexOf('-t') + 1] : 'rsa';
    return names.length > 0 ? names : [`id_${type}`];
  });
}

function isSelfSignedWith(key: Buffer, certificate: Buffer): boolean {
  try {
    const parsed = new X509Certificate(certificate);
    return parsed.checkPrivateKey(createPrivateKey(key)) && parsed.verify(parsed.publicKey);
  } catch {
    // One of the two is something else, or the key is encrypted.
    return false;
  }
}

/** The paths of the private keys that the task's build made, or whose certificate is signed by themselves. */
export const OWN_KEYS: Gatherer<string[]> = {
  name: 'secret',
  empty: [],
  plan: ({ task }) => {
    const small = task?.ownFiles.filter(({ size }) => size <= LARGEST_PEM) ?? [];
    const keys = small.filter(holdsKey);
    if (!task || keys.length === 0) return undefined;
    const isNear = (file: ImageFile): boolean =>
      keys.some(({ path }) => file.path.startsWith(parentOf(parentOf(path))));
    const certificates = small.filter((file) => CERTIFICATE.test(file.path) && isNear(file));
    const scripts = programsRunByBuild(task).flatMap(({ file }) => (file.content.kind === 'text' ? file : []));
    const files = [...keys, ...certificates, ...scripts];
    return {
      key: [task.brief.digest, files.map(({ path, content }) => [path, content.sha256])],
      files,
      gather: async (reader) => {
        const bytes = new Map<ImageFile, Buffer>();
        for (const file of files) bytes.set(file, (await reader.read(file)).read());
        const read = (file: ImageFile): Buffer => bytes.get(file) as Buffer;
        const texts = [...(task.brief.recipe?.runs ?? []), ...scripts.map((file) => read(file).toString())];
        const made = new Set(texts.flatMap(keysMadeBy));
        const isOwn = (key: ImageFile): boolean =>
          ((made.has(baseName(key.path)) || MADE_BY_A_PACKAGE.test(key.path)) && !task.isInContext(key)) ||
          certificates.some((certificate) => isSelfSignedWith(read(key), read(certificate)));
        return keys.filter(isOwn).map(({ path }) => path);
      },
    };
  },
};

/** A vendor's token is never one. Nor is copying a file by name enough: that is how real keys get into images. */
export function propOf(path: string, hit: SecretHit, task: TaskView, ownKeys: string[]): Prop | undefined {
  if (isVendors(hit)) return undefined;
  if (task.brief.statedSecrets.includes(hit.digest)) return 'stated';
  if (hit.rule === 'private-key' && ownKeys.includes(path)) return 'generated';
  return task.namesInPlace(path) ? 'named' : undefined;
}

/** The digests of the secrets that are props in one file, and so in any other. */
export function digestsOfProps(task: TaskView, ownKeys: string[]): Set<string> {
  const props = task.ownFiles.flatMap(
    ({ path, content }) => content.secrets?.filter((hit) => propOf(path, hit, task, ownKeys)) ?? [],
  );
  return new Set(props.map(({ digest }) => digest));
}
