import { splitVariable } from '../model/image.js';
import { processesOf } from '../model/runtime.js';
import { uniqueBy } from '../model/text.js';
import type { Evidence } from './check.js';

export interface Variable {
  name: string;
  value: string;
  /** Where it was seen first, as in "the image's ENV". */
  origin: string;
}

export const programOf = (argv: string[]): string => argv[0] ?? 'a process';

/** Each variable once, from the image, the container's settings and every process. */
export function variablesOf({ spec, image, runtime, redactArgv }: Evidence): Variable[] {
  const processes = processesOf(runtime);
  // A task's own variables reach the agent, whether or not the audit starts a container.
  const ofTask = spec.folder ? Object.entries(spec.env).map((pair) => pair.join('=')) : [];
  const sources = [
    { env: image.config.Env ?? [], origin: "the image's ENV" },
    { env: runtime?.configured.env ?? ofTask, origin: "the container's settings" },
    ...processes.map(({ env, argv }) => ({
      env,
      origin: `the environment of ${programOf(redactArgv(argv.slice(0, 1)))}`,
    })),
  ];
  const all = sources.flatMap(({ env, origin }) => env.map((text) => ({ text, origin })));
  return uniqueBy(all, ({ text }) => text).map(({ text, origin }) => {
    const [name, value] = splitVariable(text);
    return { name, value, origin };
  });
}
