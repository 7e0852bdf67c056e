// What the tests of the report and of the editor share: the CLI with a cache of its own, and Chromium.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { chromium } from "playwright-core";

export const ROOT = path.resolve(import.meta.dirname, "../..");
export const BIN = path.resolve(ROOT, process.env.SMELT_BUILD_DIR ?? "build", "bin");
export const CONVNET = path.join(ROOT, "tests/models/convnet/model");
export const DEADLINE = 120_000;

export class Smelt {
  folder = mkdtempSync(path.join(tmpdir(), "smelt"));
  env = {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("SMELT_"))),
    SMELT_CACHE_DIR: path.join(this.folder, "cache"),
  };

  /** Gives standard output, and asserts the exit status. */
  run(args, { status = 0, env = {} } = {}) {
    const options = { cwd: this.folder, env: { ...this.env, ...env }, encoding: "utf8", timeout: DEADLINE, maxBuffer: Infinity };
    const done = spawnSync(path.join(BIN, "smelt"), args, options);
    assert.equal(done.status, status, `smelt ${args.join(" ")}\n${done.stderr}`);
    return done.stdout;
  }

  json(args, options) {
    return JSON.parse(this.run([...args, "--json"], options));
  }

  close() {
    this.run(["stop"]);
    rmSync(this.folder, { recursive: true, force: true, maxRetries: 10 });
  }
}

/** CHROMIUM names another browser than that on PATH. It can resolve no name, so it reaches loopback alone. */
export function launchBrowser() {
  const onPath = process.env.PATH.split(path.delimiter).map((folder) => path.join(folder, "chromium"));
  const executablePath = process.env.CHROMIUM ?? onPath.find(existsSync);
  assert.ok(executablePath, "chromium is not on PATH; install it, or set CHROMIUM");
  const args = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
  return chromium.launch({ executablePath, args, timeout: DEADLINE });
}

/** Repeats `check` until it throws nothing, and gives its result. */
export async function eventually(check) {
  for (const deadline = Date.now() + DEADLINE; ; await pause(50)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}
