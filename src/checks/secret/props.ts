/** Tells the made-up secrets of a terminal task from real ones. */

import { createPrivateKey, X509Certificate } from 'node:crypto';
import { programsRunByBuild } from '../../facts/brief/build-programs.js';
import type { TaskView } from '../../facts/brief/task-view.js';
import type { Gatherer } from '../../facts/scene.js';
import { parseScript } from '../../facts/scripts/parse.js';
import type { ParsedScript, Use } from '../../facts/scripts/script.js';
import type { ImageFile } from '../../facts/view/file-tree.js';
import type { SecretHit } from '../../scan/entry.js';
import { isVendors } from '../../scan/secrets/rules.js';
import type { Task } from '../../task/task.js';
import { baseName, parentOf } from '../../util/paths.js';

export type Prop = 'stated' | 'named' | 'generated' | 'copy';

const MAKES_A_KEY = /^(openssl (req|genrsa|genpkey|ecparam|gendsa)|ssh-keygen(?!.* -[AyFRlp]\b))\b/;
const MADE_BY_A_PACKAGE = /^\/etc\/(ssh\/ssh_host_\w+_key|ssl\/private\/ssl-cert-snakeoil\.key)$/;
const CERTIFICATE = /\.(crt|cer|cert|pem)$/;
const LARGEST_PEM = 64 * 1024;

const holdsKey = ({ content }: ImageFile): boolean =>
  content.secrets?.some(({ rule }) => rule === 'private-key') ?? false;

/** The names of the files to which a script writes new keys. */
function keysMadeBy({ commands, uses }: ParsedScript): string[] {
  return commands.flatMap((words) => {
    const command = words.slice(
      Math.max(
        0,
        words.findIndex((word) => /^(openssl|ssh-keygen)$/.test(word)),
      ),
    );
    if (!MAKES_A_KEY.test(command.join(' '))) return [];
    const names = command.filter((_, at) => /^(-keyout|-out|-f)$/.test(command[at - 1] ?? '')).map(baseName);
    const isRedirected = ({ text, line }: Use): boolean =>
      line.replaceAll(' ', '').includes(`${command.join('')}>${text}`);
    names.push(...uses.filter(isRedirected).map(({ text }) => baseName(text)));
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
  plan: ({ taskView }) => {
    const small = taskView?.ownFiles.filter(({ size }) => size <= LARGEST_PEM) ?? [];
    const keys = small.filter(holdsKey);
    if (!taskView || keys.length === 0) return undefined;
    const isNear = (file: ImageFile): boolean =>
      keys.some(({ path }) => file.path.startsWith(parentOf(parentOf(path))));
    const certificates = small.filter((file) => CERTIFICATE.test(file.path) && isNear(file));
    const scripts = programsRunByBuild(taskView).flatMap(({ file }) => (file.content.kind === 'text' ? file : []));
    const files = [...keys, ...certificates, ...scripts];
    return {
      key: [taskView.brief.digest, files.map(({ path, content }) => [path, content.sha256])],
      files,
      gather: async (reader) => {
        const bytes = new Map<ImageFile, Buffer>();
        for (const file of files) bytes.set(file, (await reader.read(file)).read());
        const read = (file: ImageFile): Buffer => bytes.get(file) as Buffer;
        const parsed = await Promise.all(
          scripts.map((file) =>
            parseScript(
              { name: file.path, text: read(file).toString() },
              file.path.endsWith('.py') ? 'python' : 'shell',
            ),
          ),
        );
        const made = new Set([...(taskView.brief.recipe?.runs ?? []), ...parsed].flatMap(keysMadeBy));
        const isOwn = (key: ImageFile): boolean =>
          ((made.has(baseName(key.path)) || MADE_BY_A_PACKAGE.test(key.path)) && !taskView.isInContext(key)) ||
          certificates.some((certificate) => isSelfSignedWith(read(key), read(certificate)));
        return keys.filter(isOwn).map(({ path }) => path);
      },
    };
  },
};

/** A vendor's token is never one. Nor is copying a file by name enough: that is how real keys get into images. */
export function propOf(path: string, hit: SecretHit, taskView: TaskView, ownKeys: string[]): Prop | undefined {
  if (isVendors(hit)) return undefined;
  if (taskView.brief.statedSecrets.includes(hit.digest)) return 'stated';
  if (hit.rule === 'private-key' && ownKeys.includes(path)) return 'generated';
  return taskView.namesInPlace(path) ? 'named' : undefined;
}

/** The digests of the secrets that are props in one file, and so in any other. */
export function digestsOfProps(taskView: TaskView, ownKeys: string[]): Set<string> {
  const props = taskView.ownFiles.flatMap(
    ({ path, content }) => content.secrets?.filter((hit) => propOf(path, hit, taskView, ownKeys)) ?? [],
  );
  return new Set(props.map(({ digest }) => digest));
}

/** A URL that leads to a side-car, or with `isBare` a password that the task gives one too. It opens nothing outside the task. */
export function isSideCarLogin(value: string, isBare: boolean, { services, agent }: Task): boolean {
  const host = /^[\w+:.-]+:\/\/[^/?\s]*@([\w-]+)(?::\d+)?(?:\/[^@]*)?$/.exec(value)?.[1];
  return services.some(
    (service) =>
      service !== agent.service &&
      (isBare
        ? Object.values(service.env).includes(value)
        : [service.name, ...service.networks.flatMap(({ aliases }) => aliases)].some((name) => name === host)),
  );
}
