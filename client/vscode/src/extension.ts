// Connects the commands of package.json to the extension's parts.
import * as path from "node:path";
import * as vscode from "vscode";
import * as cli from "./cli";
import { compareWithAnother, IR_SCHEME, irProvider, showDiff, showIr, showReport } from "./documents";
import { Model } from "./model";
import { describeJob, type JobItem, JobTree, type PassItem } from "./tree";

const MODEL_FILE = /\.(onnx|pb|pbtxt|tflite|lite|mlir)$/i;

async function chooseModel(): Promise<vscode.Uri | undefined> {
  const input = vscode.window.tabGroups.activeTabGroup.activeTab?.input;
  const open = input instanceof vscode.TabInputText || input instanceof vscode.TabInputCustom ? input.uri : undefined;
  if (open?.scheme === "file" && MODEL_FILE.test(open.path)) return open;
  return (await vscode.window.showOpenDialog({ title: "A model, or a SavedModel's saved_model.pb" }))?.[0];
}

async function chooseJob(): Promise<cli.Job | undefined> {
  const choices = (await cli.jobs()).map((job) => ({ label: job.label, description: describeJob(job), job }));
  return (await vscode.window.showQuickPick(choices, { title: "Show the report of", matchOnDescription: true }))?.job;
}

/** The models that were compiled in this window. */
class Models implements vscode.Disposable {
  private readonly byPath = new Map<string, Model>();
  private readonly status = vscode.window.createStatusBarItem("smelt.status", vscode.StatusBarAlignment.Left);

  constructor(private readonly tree: JobTree) {}

  async compile(given: vscode.Uri): Promise<void> {
    const uri = path.basename(given.fsPath) === "saved_model.pb" ? vscode.Uri.joinPath(given, "..") : given;
    await vscode.workspace.textDocuments.find((open) => open.isDirty && open.uri.toString() === uri.toString())?.save();
    const model = this.byPath.get(uri.fsPath) ?? new Model(uri, this.onCompiled);
    this.byPath.set(uri.fsPath, model);
    const result = await vscode.window.withProgress(
      { location: vscode.ProgressLocation.Notification, title: `Compiling ${model.name}`, cancellable: true },
      (_, cancellation) => model.compile(cancellation),
    );
    if (result && result.status !== "ok") await vscode.commands.executeCommand("workbench.panel.markers.view.focus");
  }

  private readonly onCompiled = (model: Model, { status, cache }: cli.Compilation): void => {
    const isOk = status === "ok";
    this.status.text = isOk ? `$(pass) ${model.name}: ${cache === "hit" ? "cached" : "compiled"}` : `$(error) ${model.name}: ${status}`;
    this.status.command = isOk ? "smelt.jobs.focus" : "workbench.panel.markers.view.focus";
    this.status.show();
    this.tree.refresh();
  };

  onSettingsChanged(change: vscode.ConfigurationChangeEvent): void {
    if (change.affectsConfiguration("smelt")) this.tree.refresh();
    for (const model of this.byPath.values()) if (change.affectsConfiguration("smelt", model.uri)) model.recompileSoon();
  }

  forget(): void {
    for (const model of this.byPath.values()) model.dispose();
    this.byPath.clear();
    this.status.hide();
  }

  dispose(): void {
    this.forget();
    this.status.dispose();
  }
}

export function activate(context: vscode.ExtensionContext): void {
  const tree = new JobTree();
  const models = new Models(tree);
  const commands = {
    async compile(clicked?: vscode.Uri, selected?: vscode.Uri[]): Promise<void> {
      const uris = selected?.length ? selected : [clicked ?? (await chooseModel())];
      await Promise.all(uris.flatMap((uri) => (uri ? [models.compile(uri)] : [])));
    },
    async showReport(item?: JobItem): Promise<void> {
      const job = item?.job ?? (await chooseJob());
      if (job) await showReport(job);
    },
    showDiff: ({ job, pass, previous }: PassItem): Promise<void> => showDiff(job, previous ?? pass, pass),
    showIr,
    compare: compareWithAnother,
    refresh: tree.refresh.bind(tree),
    stopWatching: models.forget.bind(models),
  };
  context.subscriptions.push(
    tree,
    models,
    vscode.workspace.registerTextDocumentContentProvider(IR_SCHEME, irProvider),
    vscode.workspace.onDidChangeConfiguration(models.onSettingsChanged.bind(models)),
    ...Object.entries(commands).map(([name, run]) => vscode.commands.registerCommand(`smelt.${name}`, run)),
  );
}
