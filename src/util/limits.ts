const MiB = 1024 * 1024;
const GiB = 1024 * MiB;

/** Every stated limit. docs/limits.md has the main ones; reaching one is a gap. */
export const LIMITS = {
  /** In one run or shard. More would not fit into one report, and are wrong usage. */
  targets: 100_000,
  /** A compressed tar is one level, and a deb around it adds none. */
  archiveDepth: 8,
  archiveEntries: 500_000,
  /** An archive may expand to this many times its size, or to `expansionFloor` where that is more. */
  expansionRatio: 100,
  expansionFloor: 256 * MiB,
  /** Gzip in base64, once expanded. */
  inlineGzipBytes: 64 * MiB,
  /** Different ones, in a file or a text. */
  secretsInFile: 1000,
  layerEntries: 2_000_000,
  layerBytes: 64 * GiB,
  pathBytes: 4096,
  /** For each watched folder, mount or changed folder of a container. */
  containerBytes: 2 * GiB,
  /** A container's output, with 70 bytes counted for each line. */
  outputBytes: 8 * MiB,
  /** For each stream of the command of `run`: the start of it that is searched for an answer. */
  commandOutputBytes: 64 * MiB,
  probeBytes: 128 * MiB,
  traceBytes: 256 * MiB,
  containerMemory: 2 * GiB,
  containerProcesses: 512,
  /** For each step of a task under --prove: the sets of suspects that are put into place. */
  proofTries: 100,
  /** For each step: the further tries that run a program of the image or take a part of a file. Reaching it is a note. */
  proofExtras: 24,
  /** For each of those, in milliseconds. The program may be a server. */
  proofProgramTime: 15_000,
  /** For each step: its suspects times its outputs. */
  proofPairs: 250_000,
  /** All that the scripts in one container print. None of it is stored in the engine. */
  proofOutputBytes: 2 * GiB,
  /** The end of a script's output that is read. More is a gap where the tests' result is in that output. */
  proofOutputKept: 16 * MiB,
  /** For a try that passes: the further runs that tell which of its files it needs. */
  proofControls: 6,
  /** For each task under --review: its requests, and the bytes of the dossier in each. */
  reviewRequests: 10,
  reviewRequestBytes: 48 * 1024,
  reviewFiles: 2000,
  /** Of a larger file only the ends are read. That is a gap for code. */
  reviewFileBytes: 4 * MiB,
  /** In characters. */
  reviewInstruction: 20_000,
  /** For each step: the moves of a model that are tried. The claims of the others stay warnings. */
  reviewTries: 8,
  /** A task gets the memory that it asks for, up to this. */
  taskMemory: 16 * GiB,
  /** In a side-car, and under --prove. */
  taskProcesses: 4096,
  /** The answers in a task's side-cars for which their ports are asked. */
  filesAskedFor: 200,
  gitObjectBytes: 512 * MiB,
  attestationBytes: 256 * MiB,
  /** A script among a task's tests or its solution. */
  scriptBytes: 4 * MiB,
  /** In characters. */
  sudoRule: 20_000,
  /** A package's manifest, an account file or a file of git refs. */
  documentBytes: 32 * MiB,
} as const;
