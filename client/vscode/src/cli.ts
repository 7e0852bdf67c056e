// Runs the smelt command. All that the extension knows comes from here.
import { execFile } from "node:child_process";
import { homedir } from "node:os";
import * as vscode from "vscode";

export interface Diagnostic {
  severity: "error" | "warning" | "remark";
  message: string;
  location: string;
}

export interface Compilation {
  job?: string | null;
  status: string;
  cache?: "hit" | "miss";
  diagnostics?: Diagnostic[];
}

export interface Job {
  job: string;
  label: string;
  status: string;
  state: string;
  created: number;
  options: { name: string; value: string }[];
}

export interface Pass {
  index: number;
  name: string;
  changed: boolean;
  failed: boolean;
  ops: number;
  microseconds: number;
}

interface RunOptions {
  cwd?: string;
  signal?: AbortSignal;
}

interface Outcome {
  failed: boolean;
  stdout: string;
  stderr: string;
}

const VARIABLES = { server: "SMELT_SERVER", tokenFile: "SMELT_TOKEN_FILE", tlsCa: "SMELT_TLS_CA" };

/** Reads a setting that may be a path. No shell is involved, so `~` and `${workspaceFolder}` are expanded here. */
export function textSetting(name: string, resource?: vscode.Uri): string {
  const folder = (resource && vscode.workspace.getWorkspaceFolder(resource)) ?? vscode.workspace.workspaceFolders?.[0];
  return vscode.workspace
    .getConfiguration("smelt", resource)
    .get(name, "")
    .trim()
    .replace(/^~(?=\/)/, homedir)
    .replaceAll("${workspaceFolder}", () => folder?.uri.fsPath ?? ".");
}

function run(args: string[], options: RunOptions): Promise<Outcome> {
  const command = textSetting("path") || "smelt";
  const env = { ...process.env };
  for (const [setting, variable] of Object.entries(VARIABLES)) env[variable] = textSetting(setting) || env[variable];
  const cwd = options.cwd ?? vscode.workspace.workspaceFolders?.[0]?.uri.fsPath;
  return new Promise((resolve, reject) => {
    execFile(command, args, { ...options, cwd, env, maxBuffer: Infinity }, (error, stdout, stderr) => {
      if (error?.code === "ENOENT") reject(new Error(`'${command}' was not found. Install smelt, or set smelt.path.`));
      else if (error && typeof error.code !== "number") reject(new Error(error.message));
      else resolve({ failed: error !== null, stdout, stderr });
    });
  });
}

function failure({ stderr }: Outcome): Error {
  return new Error(stderr.replace(/^smelt: error: /, "").trim());
}

export async function text(...args: string[]): Promise<string> {
  const outcome = await run(args, {});
  if (outcome.failed) throw failure(outcome);
  return outcome.stdout;
}

export async function jobs(): Promise<Job[]> {
  return (JSON.parse(await text("jobs", "--json")) as { jobs: Job[] }).jobs;
}

export async function passes(job: string): Promise<Pass[]> {
  return (JSON.parse(await text("trace", job, "--json")) as { passes: Pass[] }).passes;
}

/** A rejected model is a result like any other, with diagnostics. */
export async function compile(args: string[], options: RunOptions): Promise<Compilation> {
  const outcome = await run(["compile", "--json", ...args], options);
  if (!outcome.stdout.startsWith("{")) throw failure(outcome);
  return JSON.parse(outcome.stdout) as Compilation;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
