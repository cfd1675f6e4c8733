/** A Compose project in its long form, as `docker compose config` prints it. Paths of the host are absolute. */

export interface ComposeBuild {
  /** A URL or a `~` path stays as it is. */
  context: string;
  /** Relative to the context. */
  dockerfile: string;
  dockerfile_inline?: string;
  args: Record<string, string>;
  target?: string;
  [other: string]: unknown;
}

export interface ComposeVolume {
  type: string;
  /** A volume's key or a path. Missing for an anonymous volume, a tmpfs, and a path that the caller's variables decide. */
  source?: string;
  /** The source as the file has it. A variable that only the caller could set stands as `$NAME`. */
  written?: string;
  target: string;
  read_only?: boolean;
  volume?: { nocopy?: boolean; subpath?: string };
}

/** A config or a secret that a service gets. */
export interface ComposeGrant {
  source: string;
  /** Absolute. */
  target: string;
  uid?: number;
  gid?: number;
  mode?: number;
}

/** Times are in milliseconds. */
export interface ComposeHealthcheck {
  /** Starts with `CMD`, `CMD-SHELL` or `NONE`. `disable` is given as `NONE`. */
  test?: string[];
  interval?: number;
  timeout?: number;
  start_period?: number;
  retries?: number;
}

export interface ComposeService {
  image?: string;
  build?: ComposeBuild;
  entrypoint?: string[];
  command?: string[];
  /** With the values of `env_file`. */
  environment: Record<string, string>;
  user?: string;
  working_dir?: string;
  platform?: string;
  hostname?: string;
  container_name?: string;
  restart?: string;
  /** In bytes. */
  mem_limit?: number;
  /** With those of `tmpfs`. */
  volumes: ComposeVolume[];
  volumes_from: string[];
  configs: ComposeGrant[];
  secrets: ComposeGrant[];
  /** With what `links`, `volumes_from` and a `service:` mode imply. */
  depends_on: Record<string, { condition: string; required: boolean }>;
  healthcheck?: ComposeHealthcheck;
  network_mode?: string;
  /** `default` where it names none, and empty with `network_mode`. */
  networks: Record<string, { aliases?: string[]; ipv4_address?: string }>;
  links: string[];
  /** `name:address` */
  extra_hosts: string[];
  ports: unknown[];
  /** These two are true also where the caller's variables decide. */
  privileged?: boolean;
  use_api_socket?: boolean;
  [other: string]: unknown;
}

/** Where a config or a secret comes from. */
export interface ComposeSource {
  file?: string;
  /** As for a volume. */
  written?: string;
  /** Its `content`, or the value of its `environment` where that is known. */
  content?: string;
}

export interface Project {
  /** Those that `docker compose up` starts: none of an inactive profile, and none scaled to 0. */
  services: Record<string, ComposeService>;
  volumes: Record<string, { external?: boolean; name?: string; driver?: string; driver_opts?: Record<string, string> }>;
  networks: Record<
    string,
    { external?: boolean; internal?: boolean; driver?: string; subnet?: string; ip_range?: string }
  >;
  configs: Record<string, ComposeSource>;
  secrets: Record<string, ComposeSource>;
  /** Every file that was read or looked for. */
  files: string[];
  /** The files that are needed and that are missing or may not be read, each as "the env_file ../keys.env". */
  unread: string[];
  /** The variables that were asked for, and have neither a value nor a default. */
  unset: string[];
}

export interface ProjectInput {
  /** The project's folder. Its `.env` is read. */
  folder: string;
  /** Merged in this order, as with several `-f`: a file, or what a harness writes into one. */
  documents: (string | object)[];
  /** They stand for the harness's environment, and win over `.env`. */
  variables: Record<string, string>;
  /** Asked for each file that a document leads to. */
  mayRead(path: string): boolean;
}
