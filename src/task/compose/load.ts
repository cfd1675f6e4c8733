import { existsSync, statSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { UsageError } from '../../util/errors.js';
import { readEnvFile } from './env-file.js';
import { locate, ProjectFiles } from './files.js';
import { finishProject } from './finish.js';
import { type Model, type StatedService, toLongForm } from './long-form.js';
import { merge } from './merge.js';
import type { Project, ProjectInput } from './project.js';
import { closeProject, dropRepeats, resolvePaths } from './settle.js';
import { Variables } from './variables.js';
import { evaluate, parseYaml } from './yaml.js';

interface Scope {
  /** Where relative paths start. */
  folder: string;
  variables: Variables;
  files: ProjectFiles;
  /** The files and services that led here by `include` and `extends`. */
  trail: string[];
}

interface Layer {
  file: string;
  model: Model;
  resets: string[][];
}

const SECTIONS = ['services', 'volumes', 'networks', 'configs', 'secrets'] as const;
const LONGEST_TRAIL = 100;

function enter(scope: Scope, step: string, key: string): Scope {
  if (scope.trail.includes(step)) throw new UsageError(`${step}: "${key}" leads back here in a cycle`);
  if (scope.trail.length > LONGEST_TRAIL) throw new UsageError(`${step}: "${key}" is nested too deeply`);
  return { ...scope, trail: [...scope.trail, step] };
}

async function readLayers(source: string | object, { variables, files }: Scope): Promise<Layer[]> {
  const file = typeof source === 'string' ? source : "the harness's Compose settings";
  const layers: Layer[] = [];
  for (const document of await parseYaml(source, files)) {
    const { value, resets } = await evaluate(document, file, variables, files);
    layers.push({ file, model: toLongForm(value, file), resets });
  }
  return layers;
}

async function readExtended(file: string, scope: Scope): Promise<Layer> {
  const layers = await readLayers(file, scope);
  const model = layers.reduce((base: Model, layer) => dropRepeats(merge(base, layer.model, layer.resets)), {});
  resolvePaths(model, relative(scope.folder, dirname(file)));
  return { file, model, resets: layers.at(-1)?.resets ?? [] };
}

async function extendService(name: string, layer: Layer, scope: Scope): Promise<StatedService> {
  const { extends: parent, ...own } = layer.model.services?.[name] ?? {};
  if (!parent) return own;
  const step = `${layer.file}: services.${name}`;
  const inner = enter(scope, step, 'extends');
  const file = parent.file && locate(scope.folder, parent.file);
  if (file && !scope.files.admit(file, `the extended file ${parent.written}`)) return own;
  const home = file ? await readExtended(file, scope) : layer;
  if (!Object.hasOwn(home.model.services ?? {}, parent.service))
    throw new UsageError(`${step}: it extends a service that ${file ? home.file : 'the file'} does not have`);
  const base = await extendService(parent.service, home, inner);
  scope.files.spend(JSON.stringify(base).length + layer.resets.length, layer.file);
  return merge(base, own, layer.resets, ['services', name]);
}

/** The variables of the given env files, or else of the `.env` in `home`. */
async function readDotEnv(
  names: string[],
  home: string,
  { folder, variables, files }: Scope,
): Promise<Map<string, string>> {
  const values = new Map<string, string>();
  const paths = names.filter((name) => files.admit(locate(folder, name), `the env_file ${name}`));
  const standard = join(home, '.env');
  // A folder of that name is a Python environment.
  const isWanted = names.length === 0 && !(existsSync(standard) && statSync(standard).isDirectory());
  if (isWanted && files.admit(standard, `the env_file ${relative(folder, standard)}`, false)) paths.push(standard);
  for (const path of paths) await readEnvFile({ path: locate(folder, path) }, values, variables, files);
  return values;
}

async function addIncluded({ file, model, resets }: Layer, scope: Scope): Promise<void> {
  for (const { path = [], project_directory, env_file = [] } of model.include ?? []) {
    const inner = enter(scope, file, 'include');
    const admitted = path.filter((name) => scope.files.admit(locate(scope.folder, name), `the included file ${name}`));
    if (admitted.length === 0) continue;
    const folder = resolve(scope.folder, project_directory || dirname(path[0] ?? ''));
    const variables = scope.variables.over(await readDotEnv(env_file, folder, scope));
    const sources = admitted.map((name) => locate(scope.folder, name));
    const included = await readModel(sources, { ...inner, folder, variables });
    resolvePaths(included, relative(scope.folder, folder));
    scope.files.spend(JSON.stringify(model).length / 10, file);
    for (const section of SECTIONS) {
      const own = model[section] ?? {};
      // A tag reaches only the keys inside an entry that both files define.
      const heeded = resets.filter(([, name = '', key]) => key && Object.hasOwn(own, name));
      Object.assign(model, { [section]: merge(included[section] ?? {}, own, heeded, [section]) });
    }
  }
}

async function readModel(sources: (string | object)[], scope: Scope): Promise<Model> {
  let model: Model = {};
  for (const source of sources)
    for (const layer of await readLayers(source, scope)) {
      await addIncluded(layer, scope);
      const services: Model['services'] = {};
      for (const name of Object.keys(layer.model.services ?? {}))
        services[name] = await extendService(name, layer, scope);
      model = dropRepeats(merge(model, { ...layer.model, services }, layer.resets));
      scope.files.spend(JSON.stringify(model).length / 10, layer.file);
    }
  closeProject(model, scope.variables);
  return model;
}

/** Compose looks for `name` before all else, since the documents may refer to it. */
async function findProjectName(sources: (string | object)[], { folder, variables, files }: Scope): Promise<string> {
  let name = '';
  for (const source of sources)
    for (const document of await parseYaml(source, files)) name = String(document.get('name') ?? name);
  return (variables.expand(name) || basename(folder)).toLowerCase().replace(/^[\W_]+|[^\w-]/g, '');
}

/** Reads a project as `docker compose config` does, but with nothing of the caller's environment. */
export async function loadProject(input: ProjectInput): Promise<Project> {
  const folder = resolve(input.folder);
  const sources = input.documents.map((source) => (typeof source === 'string' ? resolve(source) : source));
  const files = new ProjectFiles((path) => input.mayRead(path));
  const given = new Variables({ PWD: folder, ...input.variables }, (length, place) =>
    files.spend(length, place ?? folder),
  );
  const values = await readDotEnv([], folder, { folder, variables: given, files, trail: [] });
  const scope = { folder, variables: given.over(values), files, trail: [] };
  if (!scope.variables.peek('COMPOSE_PROJECT_NAME'))
    values.set('COMPOSE_PROJECT_NAME', await findProjectName(sources, scope));
  const model = await readModel(sources, scope);
  resolvePaths(model, folder);
  return finishProject(model, scope.variables, files);
}
