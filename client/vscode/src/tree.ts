// The tree of the daemon's jobs and their passes.
import * as vscode from "vscode";
import * as cli from "./cli";

function icon(name: string, colour?: string): vscode.ThemeIcon {
  return new vscode.ThemeIcon(name, colour ? new vscode.ThemeColor(colour) : undefined);
}

export function describeJob({ job, options }: cli.Job): string {
  const flags = options.map(({ name, value }) => (name === "target" ? value : `--${name}${value && `=${value}`}`));
  return [job.slice(0, 8), ...flags].join(" ");
}

export class JobItem extends vscode.TreeItem {
  constructor(readonly job: cli.Job) {
    const isPending = job.status === "pending";
    super(job.label || "model", isPending ? vscode.TreeItemCollapsibleState.None : vscode.TreeItemCollapsibleState.Collapsed);
    this.id = job.job;
    this.contextValue = "job";
    this.description = describeJob(job);
    this.tooltip = `${job.label}: ${isPending ? job.state : job.status}\n${describeJob(job)}\n${new Date(job.created * 1000).toLocaleString()}`;
    this.iconPath = isPending ? icon("watch") : job.status === "ok" ? icon("pass", "testing.iconPassed") : icon("error", "errorForeground");
  }
}

export class PassItem extends vscode.TreeItem {
  constructor(
    readonly job: string,
    readonly pass: cli.Pass,
    readonly previous: cli.Pass | undefined,
  ) {
    super(`${pass.index} ${pass.name}`);
    const ops = previous && previous.ops !== pass.ops ? `${previous.ops} → ${pass.ops}` : String(pass.ops);
    const time = `${(pass.microseconds / 1000).toFixed(2)} ms`;
    this.id = `${job}/${pass.index}`;
    this.contextValue = pass.changed && previous ? "change" : "pass";
    this.description = pass.failed ? "failed" : pass.changed ? `${ops} ops, ${time}` : "no change";
    this.iconPath = pass.failed ? icon("error", "errorForeground") : pass.changed ? icon("diff-modified") : icon("dash", "disabledForeground");
    this.command = { command: "smelt.showIr", title: "Show IR", arguments: [{ job, pass }] };
  }
}

export class JobTree implements vscode.TreeDataProvider<vscode.TreeItem>, vscode.Disposable {
  private readonly changes = new vscode.EventEmitter<void>();
  readonly onDidChangeTreeData = this.changes.event;
  private readonly view = vscode.window.createTreeView("smelt.jobs", { treeDataProvider: this, showCollapseAll: true });

  constructor() {
    // Jobs also come from terminals and scripts.
    this.view.onDidChangeVisibility(({ visible }) => {
      if (visible) this.refresh();
    });
  }

  refresh(): void {
    this.changes.fire();
  }

  getTreeItem(item: vscode.TreeItem): vscode.TreeItem {
    return item;
  }

  async getChildren(parent?: vscode.TreeItem): Promise<vscode.TreeItem[]> {
    try {
      if (!(parent instanceof JobItem)) return (await cli.jobs()).map((job) => new JobItem(job));
      const passes = await cli.passes(parent.job.job);
      return passes.map((pass, i) => new PassItem(parent.job.job, pass, i ? passes[i - 1] : undefined));
    } catch (error) {
      const item = new vscode.TreeItem(cli.messageOf(error));
      item.iconPath = icon("warning");
      return [item];
    }
  }

  dispose(): void {
    this.view.dispose();
    this.changes.dispose();
  }
}
