import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import * as z from 'zod';
import { toText } from '../../util/text-file.js';

const optionalText = z.string().nullish();
const authsSchema = z.record(
  z.string(),
  z.object({ auth: optionalText, username: optionalText, password: optionalText, identitytoken: optionalText }),
);

const schema = z.object({
  currentContext: optionalText,
  credsStore: optionalText,
  credHelpers: z.record(z.string(), z.string()).nullish(),
  auths: authsSchema.nullish(),
});

export type DockerConfig = z.infer<typeof schema>;

const SECRET_KEYS = ['.dockerconfigjson', 'config.json', '.dockercfg'];
const secretData = z.record(z.string(), z.string()).nullish();
const secretSchema = z.object({ kind: z.literal('Secret'), data: secretData, stringData: secretData });

export function dockerConfigFolder(): string {
  return process.env.DOCKER_CONFIG || join(homedir(), '.docker');
}

export function containersConfigFolder(): string {
  return join(process.env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'containers');
}

async function parseDocument(text: string): Promise<unknown> {
  if (!/^kind: *["']?Secret\b/m.test(text)) return JSON.parse(text || '{}');
  return (await import('yaml')).parse(text, { logLevel: 'error' });
}

async function parseConfig(text: string): Promise<DockerConfig> {
  const document = await parseDocument(text.trim());
  const secret = secretSchema.safeParse(document).data;
  if (secret) {
    const { data, stringData } = secret;
    const texts = SECRET_KEYS.map((key) => stringData?.[key] ?? Buffer.from(data?.[key] ?? '', 'base64').toString());
    return parseConfig(texts.find(Boolean) ?? 'none');
  }
  const config = schema.parse(document);
  // The old `.dockercfg` has the hosts at its top.
  return { ...config, auths: config.auths ?? authsSchema.safeParse(document).data };
}

/** Reads Docker's `config.json`, Podman's `auth.json`, or a Kubernetes Secret that holds one. */
export function parseDockerConfig(text: string, origin: string): Promise<DockerConfig> {
  // The parser's own message would quote the text, which holds passwords.
  return parseConfig(text).catch(() => Promise.reject(new Error(`${origin} is not a valid Docker config`)));
}

/** A file that is missing counts as empty. */
export async function readDockerConfig(file = join(dockerConfigFolder(), 'config.json')): Promise<DockerConfig> {
  const bytes = await readFile(file).catch((error) =>
    error.code === 'ENOENT' ? Buffer.alloc(0) : Promise.reject(new Error(`cannot read ${file} (${error.code})`)),
  );
  return parseDockerConfig(toText(bytes), file);
}
