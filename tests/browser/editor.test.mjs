// The packaged extension in code-server, driven through Chromium, against real daemons. The steps share one
// editor, and each builds on those before it.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { after, before, test } from "node:test";
import { BIN, CONVNET, DEADLINE, eventually, launchBrowser, ROOT, Smelt } from "./support.mjs";

const CODE_SERVER = process.env.CODE_SERVER ?? path.join(ROOT, ".deps/code-server/bin/code-server");
const V = "tensor<4xf32>";

const smelt = new Smelt();
const workspace = path.join(smelt.folder, "my modèls");
const workspaceSettings = {};
const USER_SETTINGS = {
  "smelt.path": path.join(BIN, "smelt"),
  "telemetry.telemetryLevel": "off",
  "extensions.autoCheckUpdates": false,
  "extensions.autoUpdate": false,
  "extensions.ignoreRecommendations": true,
  "workbench.enableExperiments": false,
  "workbench.startupEditor": "none",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "workbench.reduceMotion": "on",
  "chat.disableAIFeatures": true,
  "git.enabled": false,
  "explorer.compactFolders": false,
  "editor.wordWrap": "off",
  "editor.minimap.enabled": false,
};
const children = [];
let browser;
let page;

function writeModel(op) {
  const text = `func.func @main(%x: ${V}, %z: ${V}) -> ${V} {\n  %y = "${op}"(%x, %z) : (${V}, ${V}) -> ${V} loc("layer")\n  return %y : ${V}\n}\n`;
  writeFileSync(path.join(workspace, "tiny.mlir"), text);
}

function writeSettings(folder, settings) {
  mkdirSync(folder, { recursive: true });
  writeFileSync(path.join(folder, "settings.json"), JSON.stringify(settings));
}

/** Starts a server in a process group of its own, and gives the first match of the pattern in its output. */
async function startServer(command, args, env, pattern) {
  const child = spawn(command, args, { env, detached: true, stdio: ["ignore", "pipe", "pipe"] });
  children.push(child);
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (data) => (output += data));
  return eventually(() => pattern.exec(output)?.[0] ?? assert.fail(`${command} did not start:\n${output}`));
}

before(async () => {
  cpSync(CONVNET, path.join(workspace, "convnet"), { recursive: true });
  writeModel("nn.add");
  writeSettings(path.join(smelt.folder, "editor/User"), USER_SETTINGS);
  writeSettings(path.join(workspace, ".vscode"), workspaceSettings);
  const inFolder = (name) => path.join(smelt.folder, name);
  // An empty gallery keeps the editor from asking a marketplace.
  const env = { ...smelt.env, XDG_CONFIG_HOME: inFolder("config"), XDG_DATA_HOME: inFolder("data"), HOME: smelt.folder };
  Object.assign(env, { EXTENSIONS_GALLERY: "{}", PORT: undefined, VSCODE_IPC_HOOK_CLI: undefined });
  // conda-forge's launcher takes the first node on PATH, and needs its own.
  env.PATH = `${path.dirname(CODE_SERVER)}${path.delimiter}${env.PATH}`;
  const folders = ["--user-data-dir", inFolder("editor"), "--extensions-dir", inFolder("extensions")];
  cpSync(path.join(ROOT, "client/vscode/smelt.vsix"), inFolder("smelt.vsix"));
  execFileSync(CODE_SERVER, [...folders, "--install-extension", inFolder("smelt.vsix")], { env });
  const flags = ["--disable-telemetry", "--disable-update-check", "--disable-workspace-trust", "--disable-proxy"];
  const url = await startServer(CODE_SERVER, [...folders, ...flags, "--bind-addr", "127.0.0.1:0"], env, /http:\/\/127\.0\.0\.1:\d+\//);

  browser = await launchBrowser();
  page = await browser.newPage({ viewport: { width: 1500, height: 1300 } });
  page.setDefaultTimeout(DEADLINE);
  const password = /^password: (.*)$/m.exec(readFileSync(inFolder("config/code-server/config.yaml"), "utf8"))[1];
  await page.request.post(`${url}login`, { form: { password }, maxRedirects: 0, timeout: DEADLINE });
  await page.goto(`${url}?folder=${encodeURIComponent(workspace)}`);
  await page.locator(".activitybar").getByRole("tab", { name: "smelt" }).waitFor();
});

after(async () => {
  await browser?.close();
  for (const child of children.filter(({ exitCode, signalCode }) => exitCode === null && signalCode === null)) {
    process.kill(-child.pid, "SIGKILL");
    await once(child, "exit");
  }
  smelt.close();
});

let hasFailed = false;

/** After a failure the rest would only wait for their deadlines. SMELT_SCREENSHOTS names a folder for pictures. */
function step(name, body) {
  test(name, async (t) => {
    if (hasFailed) return t.skip("an earlier step failed");
    hasFailed = true;
    try {
      await body();
      hasFailed = false;
    } finally {
      if (process.env.SMELT_SCREENSHOTS) await page.screenshot({ path: path.join(process.env.SMELT_SCREENSHOTS, `${name}.png`) });
    }
  });
}

const SOON = { timeout: 5000 };
const row = (text) => page.locator(".sidebar .monaco-list-row", { hasText: text }).first();
const problem = (text) => page.locator(".markers-panel .monaco-list-row", { hasText: text });
const status = (text) => page.locator(".statusbar-item", { hasText: text });
const artifact = (name) => readFileSync(path.join(workspace, "smelt-out", name), "utf8");

/** Menus fill as extensions load and ignore early clicks, so the whole gesture is repeated until it takes. */
async function chooseInMenu(target, label, outcome) {
  await eventually(async () => {
    if (await outcome.isVisible()) return;
    await page.keyboard.press("Escape");
    await target.click({ button: "right", ...SOON });
    await page.getByRole("menuitem", { name: label }).click({ delay: 200, ...SOON });
    await outcome.waitFor({ timeout: DEADLINE / 4 });
  });
}

async function showSideBar(name) {
  const tab = page.locator(".activitybar").getByRole("tab", { name });
  if ((await tab.getAttribute("aria-selected")) !== "true") await tab.click();
}

/** The editor's watch on the file starts in its own time, so the file is written until the check passes. */
async function changeSettings(changes, check) {
  Object.assign(workspaceSettings, changes);
  let written = 0;
  await eventually(() => {
    if (Date.now() - written > 2 * SOON.timeout) {
      writeSettings(path.join(workspace, ".vscode"), workspaceSettings);
      written = Date.now();
    }
    return check();
  });
}

step("compile a SavedModel from the explorer", async () => {
  await row("convnet").waitFor();
  await chooseInMenu(row("convnet"), "Compile with smelt", status(/convnet: (compiled|cached)/));
  smelt.run(["compile", CONVNET, "-o", "expected.tflite"]);
  assert.deepEqual(readFileSync(path.join(workspace, "smelt-out/convnet.tflite")), readFileSync(path.join(smelt.folder, "expected.tflite")));
});

step("the tree has the job and its passes, and opens a pass's IR", async () => {
  await showSideBar("smelt");
  // The explorer, which may not have gone yet, has a row of that name too.
  await row(/convnet\s*[0-9a-f]{8}/).click();
  await row("tf-to-nn").click();
  await page.locator(".tab.active", { hasText: /\d+ tf-to-nn\.ir\.mlir/ }).waitFor();
  await page.locator(".editor-instance .view-line", { hasText: '"nn.pad"' }).waitFor();
  await status("smelt IR").waitFor();
});

step("the editor's own diff shows what a pass changed", async () => {
  await chooseInMenu(row("fuse-padding"), "Show What the Pass Changed", page.locator(".tab.active", { hasText: /↔ \d+ fuse-padding/ }));
  await page.locator(".monaco-diff-editor .line-insert").first().waitFor({ state: "attached" });
  await page.locator(".monaco-diff-editor .original .view-line", { hasText: '"nn.pad"' }).first().waitFor({ state: "attached" });
  await page.locator(".monaco-diff-editor .modified .view-line", { hasText: "pads = [0, 1, 0, 1]" }).waitFor({ state: "attached" });
});

step("any two passes can be compared", async () => {
  const choice = page.locator(".quick-input-list .monaco-list-row", { hasText: "0 import" });
  await chooseInMenu(row("tf-to-nn"), "Compare with Another Pass", choice);
  await choice.click();
  await page.locator(".tab.active", { hasText: /0 import ↔ \d+ tf-to-nn/ }).waitFor();
});

step("the report opens in a panel", async () => {
  await chooseInMenu(row("convnet"), "Show Report", page.locator(".tab.active", { hasText: "Report: convnet" }));
  const report = page.frameLocator("iframe.webview").frameLocator("#active-frame");
  await report.locator(".node .op", { hasText: "tfl.fully_connected" }).waitFor({ state: "attached" });
  await report.locator("#search").fill("relu6");
  await report.locator("#search").press("Enter");
  assert.match(await report.locator(".verdict").textContent(), /^fused by tfl-fuse-activations/);
});

step("an error appears in Problems, at its line", async () => {
  writeModel("nn.nothing");
  await showSideBar("Explorer");
  await chooseInMenu(row("tiny.mlir"), "Compile with smelt", status("tiny.mlir: rejected"));
  assert.match(await problem("nn.nothing").textContent(), /\[Ln 2, Col \d+\]/);
  await problem("leaving out 'serve'").waitFor();
});

step("a change to the model compiles it again", async () => {
  writeModel("nn.add");
  await status(/tiny.mlir: (compiled|cached)/).waitFor();
  await problem("nn.nothing").waitFor({ state: "detached" });
  assert.ok(existsSync(path.join(workspace, "smelt-out/tiny.tflite")));
});

step("so does a change to the settings or the rules", async () => {
  const rules = path.join(workspace, "my.rules");
  writeFileSync(rules, "add(x, y) -> mul(x, y)\n");
  await changeSettings({ "smelt.target": "mlir", "smelt.rules": "my.rules" }, () => assert.match(artifact("tiny.mlir"), /nn\.mul/));
  writeFileSync(rules, "\n\nadd(x, y) ->> mul(x, y)\n");
  await page.locator(".markers-panel .monaco-list-row", { hasText: "my.rules" }).first().waitFor();
  await problem(/\[Ln 3, Col \d+\]/).first().waitFor();
  writeFileSync(rules, "add(x, y) -> div(x, y)\n");
  await eventually(() => assert.match(artifact("tiny.mlir"), /nn\.div/));
});

step("a setting names another daemon", async () => {
  const flags = ["--listen", "tcp://127.0.0.1:0", "--cache-dir", path.join(smelt.folder, "remote")];
  const url = `tcp://127.0.0.1:${await startServer(path.join(BIN, "smeltd"), flags, smelt.env, /(?<="port":)\d+(?=\D)/)}`;
  const labels = () => smelt.json(["jobs"], { env: { SMELT_SERVER: url } }).jobs.map((job) => job.label);
  await changeSettings({ "smelt.server": url }, () => assert.deepEqual(labels().sort(), ["convnet", "tiny.mlir"]));
  await showSideBar("smelt");
  await eventually(async () => assert.equal(await page.locator('.sidebar .monaco-list-row[aria-level="1"]').count(), 2));
});

step("a command that is missing is named, with the setting to mend", async () => {
  await changeSettings({ "smelt.path": "no-such-smelt" }, () => row("'no-such-smelt' was not found").waitFor(SOON));
  await problem("set smelt.path").first().waitFor();
});
