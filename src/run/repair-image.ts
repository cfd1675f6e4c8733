import type { CheckedDraft } from '../checks/draft.js';
import type { Finding } from '../checks/finding.js';
import { mergeLayers } from '../facts/view/layers.js';
import { infoFromConfig } from '../image/registry/documents.js';
import { ImageLayers } from '../image/sources/image-layers.js';
import type { OpenImage } from '../image/sources/open-image.js';
import { actionsOf, checkNoNewGap, checkNoneHidden, doubtOf, leftOf } from '../repair/account.js';
import { repairedConfig } from '../repair/config-file.js';
import { checkDestination, type Destination, destinationOf, type RepairJob } from '../repair/destination.js';
import { type Failure, type Plan, type PlanInput, planRepair } from '../repair/plan.js';
import type { RepairedImage } from '../repair/repaired-image.js';
import { verifyRepair } from '../repair/verify.js';
import { imageNameOf } from '../report/baseline.js';
import { toGap } from '../report/findings.js';
import type { Assessment, ImageResult } from '../report/image-report.js';
import { fails, type ImageReport, type Repair } from '../report/report.js';
import { statusOf } from '../report/verdict.js';
import type { EntryTable } from '../scan/entry-table.js';
import { ScanPool } from '../scan/pool.js';
import { Spool } from '../scan/spool.js';
import type { Task } from '../task/task.js';
import { messageOf } from '../util/errors.js';
import type { Collected } from '../util/gaps.js';
import { collectGarbage } from '../util/garbage.js';
import { Deadline } from '../util/time.js';
import { assessImage } from './audit-image.js';
import { builtTimesOf } from './build-scene.js';
import { checkEngineName, publish } from './publish.js';
import type { ServiceImages } from './service-images.js';
import type { Services } from './services.js';
import { sourceOfImage } from './source-lines.js';
import { textsOfTask } from './task-texts.js';

/** Fewer leave too little garbage to be worth the time that collecting it takes. */
const MANY_ENTRIES = 300_000;

export type MarkKnown = (image: ImageReport) => ImageReport;

/** One image's way through `fix`: audit, plan, rewrite, audit again, and only then write. */
class ImageRepair {
  private readonly layers: ImageLayers;
  private readonly spool = new Spool();
  /** Run in reverse order at the end. */
  private readonly closers: (() => unknown)[] = [];
  private readonly repair: Repair;
  /** Of the repaired image once that is audited, and until then of the original. */
  private result!: ImageResult;
  private entryCount = 0;

  constructor(
    private readonly task: Task,
    private readonly image: OpenImage,
    private readonly others: Collected<ServiceImages>,
    private readonly job: RepairJob,
    private readonly markKnown: MarkKnown,
    private readonly services: Services,
  ) {
    this.layers = new ImageLayers(image, services.sources.layers);
    this.repair = { original: image.info.imageId, dryRun: job.dryRun || undefined, actions: [], left: [] };
  }

  async run(deadline: Deadline): Promise<ImageResult> {
    const { task, image, layers, services, repair } = this;
    try {
      const first = await assessImage(task, { image, layers, others: this.others }, deadline, services);
      this.result = first.result;
      const problem = await this.mend(first).then(() => undefined, messageOf);
      const { report, passwords } = this.result;
      const gaps = [
        ...report.gaps,
        ...(problem ? [toGap({ probe: 'repair', reason: `no image was written: ${problem}` }, first.redact)] : []),
      ];
      const status = statusOf({ findings: report.findings, gaps }, services.options.failOn);
      // The original's redactor knows the secrets that were taken out.
      return {
        report: first.redact({ ...report, gaps, status, repair }),
        passwords: [...first.result.passwords, ...passwords],
      };
    } finally {
      for (const close of this.closers.reverse()) await close();
      await layers.close();
      await image.close();
      this.spool.close();
    }
  }

  private failingIn(report: ImageReport): Finding[] {
    return this.markKnown(report).findings.filter((finding) => fails(finding, this.services.options.failOn));
  }

  private async mend(first: Assessment): Promise<void> {
    const { task, job, repair, services } = this;
    const { report } = first.result;
    const destination = destinationOf(job.tag, { id: task.id, name: imageNameOf(report) });
    checkDestination(destination, job);
    // With a refused allow entry, its findings may be neither taken out nor published.
    if (this.markKnown(report).allowed.length < report.allowed.length) return;
    const failing = this.failingIn(report);
    if (failing.length === 0 && report.gaps.length > 0) return;
    const plan = failing.length > 0 ? await this.plan(first, failing) : undefined;
    const source = plan && (await sourceOfImage(task.agent.service, report.layers, services));
    const decisions = plan?.decisions ?? [];
    repair.actions = actionsOf(decisions, (finding) => source?.lineOf(finding));
    repair.left = leftOf(decisions);
    repair.layers = [...(plan?.edits.layers.keys() ?? [])].sort((a, b) => a - b);
    repair.diff = source?.diffWithout(decisions.flatMap(({ action, finding }) => (action === 'remove' ? finding : [])));
    // A new name for an image that still has all its leaks would only mislead.
    if (plan && repair.actions.length === 0) return;
    await checkEngineName(destination, { original: this.image, isChanged: plan !== undefined }, job, services);
    if (!job.dryRun) await this.write(plan, destination);
    repair.image = destination.text;
  }

  private async tablesOf(layers: ImageLayers): Promise<EntryTable[]> {
    const { value, gaps } = await layers.scan();
    if (gaps[0]) throw new Error(gaps[0].reason);
    return value.map(({ entries }) => entries);
  }

  private async plan({ result: { report }, draftsOf }: Assessment, failing: Finding[]): Promise<Plan> {
    const { task, image, layers, spool, services } = this;
    const tables = await this.tablesOf(layers);
    this.entryCount = tables.reduce((sum, { length }) => sum + length, 0);
    const failures = failing.map((finding): Failure => {
      const parts = (finding.parts ?? []).filter((part) => fails(part, services.options.failOn));
      // A path in another service's image means nothing in this one.
      const unplaced = (draft: CheckedDraft): CheckedDraft =>
        draft.service ? { ...draft, place: 'config', path: undefined } : draft;
      return { finding, drafts: [finding, ...parts].flatMap(draftsOf).map(unplaced) };
    });
    const known = this.markKnown(report).findings.filter(({ known }) => known);
    const isOwn = ({ service }: CheckedDraft): boolean => service === undefined;
    const allowed = [...report.allowed, ...known].flatMap(draftsOf).filter(isOwn);
    const secrets = report.findings
      .filter(({ check }) => check === 'secret')
      .flatMap(draftsOf)
      .filter(isOwn);
    await layers.fetch([...image.layers.keys()]);
    const { baseCommit, fixCommit } = task;
    const workdir = task.agent.workdir ?? (image.info.config.WorkingDir || undefined);
    const clues = { baseCommit, fixCommit, workdir, builtAt: builtTimesOf(image.info, tables) };
    const [user, config] = [report.user ?? 'root', image.info.config];
    const texts = await textsOfTask(task, config, services.answersOf(task).brief);
    const { pool, queues } = services;
    const input: PlanInput = {
      failures,
      allowed,
      secrets,
      tables,
      tars: layers.tars,
      user,
      config,
      configFile: await this.configFile(),
      clues,
      task: { id: task.id, texts, workdir, env: config.Env ?? [] },
      known: services.secrets.values,
      attestations: async () => (await image.attestations?.())?.blobs.map(({ data }) => data) ?? [],
      pool,
      openPool: (searches) => new ScanPool(searches, pool.size, queues.threads, pool.scanned),
      spool,
    };
    return this.inTurn((signal) => planRepair(input, signal));
  }

  /** With no plan, the image passes as it is. */
  private async write(plan: Plan | undefined, destination: Destination): Promise<void> {
    const { task, image, job, services, repair } = this;
    const original = this.result.report;
    this.layers.forgetTables([...(plan?.edits.layers.keys() ?? [])]);
    const rewritten = plan && (await this.rewrite(plan));
    if (plan && rewritten) {
      const layers = new ImageLayers(rewritten.opened, services.sources.layers);
      this.closers.push(() => layers.close());
      await layers.admit();
      const tables = await this.tablesOf(layers);
      await this.inTurn(async () => verifyRepair(plan.untouched, mergeLayers(tables), plan.edits));
      await this.freeLastTree();
      const { result } = await assessImage(
        task,
        { image: rewritten.opened, layers, others: this.others },
        this.newDeadline(),
        services,
      );
      const left = leftOf(plan.decisions, this.failingIn(result.report));
      checkNoneHidden(plan.decisions, left);
      [this.result, repair.left] = [result, left];
    }
    const doubt = doubtOf(this.result.report);
    if (doubt) throw new Error(doubt);
    checkNoNewGap(original, this.result.report);
    const parts = async (): Promise<RepairedImage> => rewritten?.parts ?? (await this.rewrite()).parts;
    await this.freeLastTree();
    await publish({ destination, parts, original: image, isChanged: plan !== undefined }, job, services);
  }

  private async rewrite(plan?: Plan): Promise<{ parts: RepairedImage; opened: OpenImage }> {
    const { image, layers, services } = this;
    const tars = await layers.fetch([...image.layers.keys()]);
    const all = [];
    for (const [at, tar] of tars.entries()) {
      const diffId = image.info.diffIds[at] as string;
      const edits = plan?.edits.layers.get(at);
      const held = edits && services.rewritten.hold(diffId, tar, edits);
      if (held) this.closers.push(held.release);
      const rewritten = held && (await this.inTurn(held.get));
      const stored = rewritten ? { blob: rewritten.tar, digest: rewritten.diffId } : await layers.stored(at);
      all.push({ stored, plain: { digest: rewritten?.diffId ?? diffId, bytes: rewritten?.tar.bytes ?? tar } });
    }
    const configFile = repairedConfig(
      await this.configFile(),
      all.map(({ plain }) => plain.digest),
      plan?.textRemovals ?? [],
    );
    const layersInEngine = Math.min(image.layersInEngine ?? 0, ...(plan?.edits.layers.keys() ?? []));
    return {
      parts: {
        configFile,
        layersInEngine,
        layers: all.map(({ plain, stored }) => ({
          plain,
          stored: { digest: stored.digest, bytes: stored.blob.bytes },
        })),
      },
      opened: {
        origin: 'repair',
        layersInEngine,
        name: image.name,
        info: infoFromConfig(configFile),
        configFile,
        layers: all.map(({ plain, stored }) => ({ size: plain.bytes.size, open: async () => stored.blob })),
        close: async () => {},
      },
    };
  }

  private async configFile(): Promise<Buffer> {
    const file = this.image.configFile ?? (await this.image.readConfigFile?.());
    if (!file) throw new Error("the engine does not give out the image's config. Read it with --source registry");
    return file;
  }

  private newDeadline(): Deadline {
    return new Deadline(this.services.options.timeout, this.services.signal);
  }

  /** Each step builds its own tree of the image's files, and two huge ones should not be in memory at once. */
  private async freeLastTree(): Promise<void> {
    if (this.entryCount >= MANY_ENTRIES) await collectGarbage();
  }

  private async inTurn<T>(step: (signal: AbortSignal) => Promise<T>): Promise<T> {
    await this.freeLastTree();
    return this.services.queues.repairs(() => this.newDeadline().run(step));
  }
}

/** Whatever goes wrong is a gap, and then no image is written. */
export function repairImage(
  task: Task,
  image: OpenImage,
  others: Collected<ServiceImages>,
  deadline: Deadline,
  job: RepairJob,
  markKnown: MarkKnown,
  services: Services,
): Promise<ImageResult> {
  return new ImageRepair(task, image, others, job, markKnown, services).run(deadline);
}
