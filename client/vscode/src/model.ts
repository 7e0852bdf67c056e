// A model that the user has compiled: its problems, and the watch that compiles it again.
import { existsSync, type Stats, unwatchFile, watchFile } from "node:fs";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import * as path from "node:path";
import * as vscode from "vscode";
import * as cli from "./cli";
import { toProblems } from "./problems";

// Files are polled: that works outside the workspace, on network disks, and when an export replaces a whole folder.
const POLL_MILLISECONDS = 400;
const SETTLE_MILLISECONDS = 300;

/** The files on the right of a Make rule. */
function prerequisites(rule: string): string[] {
  const words = rule.replaceAll("\\\n", " ").split("\n")[0].match(/(?:\\.|\S)+/g) ?? [];
  return words
    .slice(words.findIndex((word) => word.endsWith(":")) + 1)
    .map((word) => word.replace(/\\([ #:])/g, "$1").replaceAll("$$", "$"));
}

export class Model implements vscode.Disposable {
  private readonly problems = vscode.languages.createDiagnosticCollection("smelt");
  private readonly watched = new Set<string>();
  private running?: AbortController;
  private timer?: NodeJS.Timeout;

  constructor(
    readonly uri: vscode.Uri,
    private readonly onCompiled: (model: Model, result: cli.Compilation) => void,
  ) {}

  get name(): string {
    return path.basename(this.uri.fsPath);
  }

  private get cwd(): string {
    return vscode.workspace.getWorkspaceFolder(this.uri)?.uri.fsPath ?? path.dirname(this.uri.fsPath);
  }

  private get mainFile(): string {
    const graph = path.join(this.uri.fsPath, "saved_model.pb");
    return existsSync(graph) ? graph : this.uri.fsPath;
  }

  /** Replaces a compile that is under way. Gives nothing if it is cancelled or replaced in turn. */
  async compile(cancellation?: vscode.CancellationToken): Promise<cli.Compilation | undefined> {
    this.running?.abort();
    const running = (this.running = new AbortController());
    cancellation?.onCancellationRequested(() => {
      running.abort();
    });
    const result = await this.run(running.signal).catch(
      (error: unknown): cli.Compilation => ({
        status: "unavailable",
        diagnostics: [{ severity: "error", message: cli.messageOf(error), location: "" }],
      }),
    );
    const problems = await toProblems(result.diagnostics ?? [], this.mainFile, this.cwd);
    if (running.signal.aborted) return undefined;
    this.problems.clear();
    this.problems.set(problems);
    this.onCompiled(this, result);
    return result;
  }

  private async run(signal: AbortSignal): Promise<cli.Compilation> {
    const rules = cli.textSetting("rules", this.uri);
    const flags = vscode.workspace.getConfiguration("smelt", this.uri).get<string[]>("flags", []);
    // A job that fails writes no depfile, so what the arguments name is watched from the start.
    const named = flags.map((flag) => path.resolve(this.cwd, flag.replace(/^-[^=]*=/, ""))).filter(existsSync);
    this.watch([this.mainFile, ...named, ...(rules ? [rules] : [])]);

    const output = path.resolve(this.uri.fsPath, "..", cli.textSetting("outputFolder", this.uri) || "smelt-out");
    const scratch = await mkdtemp(path.join(tmpdir(), "smelt-vscode-"));
    const depfile = path.join(scratch, "model.d");
    const args = [this.uri.fsPath, `--output-dir=${output}`, `--target=${cli.textSetting("target", this.uri)}`];
    args.push(`--depfile=${depfile}`, ...(rules ? [`--rules=${rules}`] : []), ...flags);
    try {
      const result = await cli.compile(args, { cwd: this.cwd, signal });
      const files = prerequisites(await readFile(depfile, "utf8").catch(() => ""));
      if (!signal.aborted) this.watch(files);
      return result;
    } finally {
      await rm(scratch, { recursive: true, force: true });
    }
  }

  private watch(files: string[]): void {
    for (const file of files.map((name) => path.resolve(this.cwd, name))) {
      if (!this.watched.has(file)) watchFile(file, { interval: POLL_MILLISECONDS, persistent: false }, this.onChange);
      this.watched.add(file);
    }
  }

  /** A file that is missing reports once at the start, with two equal times. */
  private readonly onChange = (now: Stats, before: Stats): void => {
    if (now.ctimeMs !== before.ctimeMs || now.size !== before.size) this.recompileSoon();
  };

  recompileSoon(): void {
    if (!vscode.workspace.getConfiguration("smelt", this.uri).get<boolean>("recompile")) return;
    clearTimeout(this.timer);
    this.timer = setTimeout(() => {
      if (existsSync(this.uri.fsPath)) void this.compile();
      else this.problems.clear();
    }, SETTLE_MILLISECONDS);
  }

  dispose(): void {
    this.running?.abort();
    clearTimeout(this.timer);
    for (const file of this.watched) unwatchFile(file, this.onChange);
    this.problems.dispose();
  }
}
