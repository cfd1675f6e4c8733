import * as z from 'zod';
import { UsageError } from '../../util/errors.js';
import { describeIssues } from '../../util/json-file.js';
import { listPairs } from './merge.js';
import * as short from './short-forms.js';
import { dropUnset, hasUnset, showUnset } from './variables.js';

// https://github.com/compose-spec/compose-spec/blob/main/05-services.md

const text = z.union([z.string(), z.number(), z.boolean()], 'expected a string').transform(String);
const texts = z.array(text);
const list = <T extends z.ZodType>(item: T) => z.preprocess((value) => [value].flat(), z.array(item));
const named = <T extends z.ZodType>(item: T) => z.record(z.string(), item);

/** An empty text says nothing: it is what an unset variable leaves. */
function parsed<T>(parse: (text: string) => T | undefined, expected: string) {
  return text.transform((stated, context) => {
    const value = stated ? parse(stated) : undefined;
    if (stated && value === undefined) context.addIssue(`expected ${expected}`);
    return value;
  });
}

/** A mapping that keeps unknown keys. A null says nothing, except that it takes back a command. */
function fields<T extends z.ZodRawShape>(shape: T, expand?: (text: string) => object) {
  const isStated = ([key, value]: [string, unknown]): boolean => value !== null || /^(command|entrypoint)$/.test(key);
  return z.preprocess((value) => {
    if (typeof value === 'string') return expand?.(value) ?? value;
    return typeof value === 'object' && !Array.isArray(value)
      ? Object.fromEntries(Object.entries(value ?? {}).filter(isStated))
      : value;
  }, z.looseObject(shape).partial());
}

/** A mapping, or a list of its keys. */
function keyed<T extends z.ZodType>(item: T, standard: z.input<T>) {
  const names = texts.transform((keys) => Object.fromEntries(keys.map((key) => [key, item.parse(standard)])));
  return z.union([names, named(item)], 'expected a list or a mapping');
}

const flag = parsed(short.parseFlag, 'true or false');
const count = parsed((stated) => (/^\d+$/.test(stated) ? Number(stated) : undefined), 'a whole number');
const duration = parsed(short.parseDuration, 'a duration such as 1m30s');
const octal = z.string().regex(/^(0o)?[0-7]+$/, 'expected an octal number');
const mode = z.union([z.int(), octal.transform((digits) => Number.parseInt(digits.replace('o', ''), 8))]);
const words = parsed(short.splitCommand, 'a command whose quotes are closed and whose brackets are quoted');
const command = z.preprocess((value) => (value === '' ? [] : value), z.union([z.null(), texts, words]));
/** Lists stay lists, since `!reset` reaches no single item of one. */
const assignments = z.union([texts, named(text.nullable())], 'expected a list or a mapping of strings');
const hosts = z.union([texts, named(list(text))], 'expected a list or a mapping');
const needs = (key: string) => [(value: object) => key in value, `expected "${key}"`] as const;
// `short` keeps the spelling until the document is merged: only an item that is spelled the same counts as a repeat.
const grant = fields({ source: text, target: text, uid: count, gid: count, mode }, (source) => ({
  source,
  short: source,
}));

const volume = z
  .preprocess(
    (value, context) => {
      if (typeof value !== 'string') return value;
      const long = short.parseVolume(value);
      return long ? { ...long, short: value } : context.addIssue('expected [source:]target[:options]');
    },
    fields({ type: text, source: text, target: text, read_only: flag, volume: fields({ nocopy: flag, subpath: text }) })
      .refine(...needs('type'))
      .refine(...needs('target')),
  )
  .transform(({ type = '', source, target = '', ...rest }) => ({
    ...rest,
    short: rest.short,
    type: hasUnset(source ?? '') ? 'bind' : type,
    source: source || undefined,
    written: source ? showUnset(source) : undefined,
    // Empty targets would be merged into one mount.
    target: dropUnset(target) || showUnset(target),
  }));

const envFile = fields({ path: text, required: flag, format: z.enum(['raw', '']) }, (path) => ({ path, short: path }))
  .refine(...needs('path'))
  .transform(({ path = '', ...rest }) => ({ ...rest, path, written: path }));

const service = fields({
  extends: fields({ service: text, file: text }, (service) => ({ service }))
    .refine(...needs('service'))
    .transform(({ service = '', file }) => ({ service, file, written: file })),
  build: fields(
    { context: text, dockerfile: text, dockerfile_inline: text, args: assignments, target: text },
    (context) => ({ context }),
  ),
  image: text,
  entrypoint: command,
  command,
  environment: assignments,
  env_file: list(envFile),
  user: text,
  working_dir: text,
  platform: text,
  hostname: text,
  container_name: text,
  restart: text,
  mem_limit: parsed(short.parseSize, 'a size such as 512m'),
  volumes: z.array(volume),
  tmpfs: list(text),
  volumes_from: texts,
  configs: z.array(grant.refine(...needs('source'))),
  secrets: z.array(grant.refine(...needs('source'))),
  depends_on: keyed(fields({ condition: text, required: flag }), { condition: 'service_started', required: true }),
  healthcheck: fields({
    test: z.preprocess((value) => (typeof value === 'string' ? ['CMD-SHELL', value] : value), texts),
    interval: duration,
    timeout: duration,
    start_period: duration,
    retries: count,
    disable: flag,
  }),
  network_mode: text,
  networks: keyed(fields({ aliases: texts, ipv4_address: text }), {}),
  links: texts,
  extra_hosts: hosts.refine((all) => listPairs(all).every(short.parseHosts), 'expected name=address'),
  ports: z.array(z.unknown()),
  privileged: flag,
  use_api_socket: flag,
  profiles: texts,
  scale: count,
  deploy: fields({ replicas: count }),
});

const external = z.union([z.object({ name: text.optional() }), flag]);
const source = fields({ file: text, content: text, environment: text }).transform((stated) => ({
  ...stated,
  written: stated.file && showUnset(stated.file),
}));
const ipam = fields({ config: z.array(fields({ subnet: text, ip_range: text })) });

const model = fields({
  include: z.array(
    fields({ path: list(text), project_directory: text, env_file: list(text) }, (path) => ({ path })).refine(
      ...needs('path'),
    ),
  ),
  services: named(service),
  volumes: named(fields({ external, name: text, driver: text, driver_opts: named(text) })),
  networks: named(fields({ external, internal: flag, driver: text, ipam })),
  configs: named(source),
  secrets: named(source),
});

/** What documents state, with one spelling for each thing and no defaults yet. */
export type Model = z.infer<typeof model>;
export type StatedService = z.infer<typeof service>;

export function toLongForm(value: unknown, file: string): Model {
  const result = model.safeParse(value);
  if (!result.success) throw new UsageError(describeIssues(result.error.issues, () => file));
  return result.data;
}
