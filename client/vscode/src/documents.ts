// A pass's IR as a read-only document, the editor's diff of two, and the report in a panel.
import * as vscode from "vscode";
import * as cli from "./cli";

export const IR_SCHEME = "smelt-ir";

export interface PassOfJob {
  job: string;
  pass: cli.Pass;
}

function uriOf({ job, pass }: PassOfJob): vscode.Uri {
  const path = `/${job.slice(0, 8)}/${pass.index} ${pass.name}.ir.mlir`;
  return vscode.Uri.from({ scheme: IR_SCHEME, path, query: `${job}/${pass.index}` });
}

export const irProvider: vscode.TextDocumentContentProvider = {
  provideTextDocumentContent(uri) {
    const [job, index] = uri.query.split("/");
    return cli.text("ir", job, `--after=${index}`);
  },
};

export async function showIr(item: PassOfJob): Promise<void> {
  await vscode.window.showTextDocument(uriOf(item), { preview: true, preserveFocus: true });
}

export async function showDiff(job: string, before: cli.Pass, after: cli.Pass): Promise<void> {
  const title = `${before.index} ${before.name} ↔ ${after.index} ${after.name}`;
  await vscode.commands.executeCommand("vscode.diff", uriOf({ job, pass: before }), uriOf({ job, pass: after }), title);
}

export async function compareWithAnother({ job, pass }: PassOfJob): Promise<void> {
  const others = (await cli.passes(job)).filter((other) => other.changed && other.index !== pass.index);
  const choices = others.map((other) => ({ label: `${other.index} ${other.name}`, description: `${other.ops} ops`, other }));
  const other = (await vscode.window.showQuickPick(choices, { title: `Compare ${pass.name} with` }))?.other;
  if (other) await (other.index < pass.index ? showDiff(job, other, pass) : showDiff(job, pass, other));
}

const panels = new Map<string, vscode.WebviewPanel>();

export async function showReport({ job, label }: cli.Job): Promise<void> {
  const html = await cli.text("report", job, "-o", "-");
  const open = panels.get(job);
  if (open) {
    open.reveal();
    return;
  }
  const options = { enableScripts: true, retainContextWhenHidden: true, localResourceRoots: [] };
  const panel = vscode.window.createWebviewPanel("smelt.report", `Report: ${label}`, vscode.ViewColumn.Active, options);
  panels.set(job, panel);
  panel.onDidDispose(() => panels.delete(job));
  panel.webview.html = html;
}
