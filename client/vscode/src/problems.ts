// Turns a job's diagnostics into the editor's.
import { readFile, stat } from "node:fs/promises";
import * as path from "node:path";
import * as vscode from "vscode";
import type { Diagnostic } from "./cli";

const SEVERITIES = {
  error: vscode.DiagnosticSeverity.Error,
  warning: vscode.DiagnosticSeverity.Warning,
  remark: vscode.DiagnosticSeverity.Information,
};
const LARGEST_TEXT_SEARCHED = 16 << 20;

async function isFile(file: string): Promise<boolean> {
  return (await stat(file).catch(() => undefined))?.isFile() ?? false;
}

async function linesOfTextModel(file: string): Promise<string[]> {
  if (!/\.(mlir|pbtxt)$/i.test(file) || !(await isFile(file))) return [];
  return (await stat(file)).size > LARGEST_TEXT_SEARCHED ? [] : (await readFile(file, "utf8")).split("\n");
}

/** A location is FILE:LINE[:COLUMN], a node's name, or empty. `modelFile` takes those that name no file. */
export async function toProblems(
  diagnostics: Diagnostic[],
  modelFile: string,
  cwd: string,
): Promise<[vscode.Uri, vscode.Diagnostic[]][]> {
  const lines = diagnostics.length ? await linesOfTextModel(modelFile) : [];
  const problems: [vscode.Uri, vscode.Diagnostic[]][] = [];
  for (const { severity, message, location } of diagnostics) {
    const [, name = "", line = "1", column = "1"] = /^(.+?):(\d+)(?::(\d+))?$/.exec(location) ?? [];
    const named = path.resolve(cwd, name);
    const isInFile = await isFile(named);
    const nodeLine = lines.findIndex((text) => text.includes(`loc("${location}")`) || text.includes(`name: "${location}"`));
    const start = isInFile
      ? new vscode.Position(Math.max(Number(line) - 1, 0), Math.max(Number(column) - 1, 0))
      : new vscode.Position(Math.max(nodeLine, 0), 0);
    // The editor shows the line itself, so a quotation of it with a caret is left out.
    const text = isInFile ? message.replace(/\n.*\n\s*\^$/, "") : location ? `${location}: ${message}` : message;
    const range = new vscode.Range(start, start.with({ character: Number.MAX_SAFE_INTEGER }));
    const problem = new vscode.Diagnostic(range, text, SEVERITIES[severity]);
    problem.source = "smelt";
    problems.push([vscode.Uri.file(isInFile ? named : modelFile), [problem]]);
  }
  return problems;
}
