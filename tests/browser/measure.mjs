// Times a model's report: making it, and each view of its largest pass in Chromium.
// usage: node tests/browser/measure.mjs MODEL [COMPILE_FLAG...]
import { statSync } from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { launchBrowser, Smelt } from "./support.mjs";

async function time(what, action) {
  const start = performance.now();
  await action();
  console.log(`${what.padEnd(34)}${(performance.now() - start).toFixed(0).padStart(6)} ms`);
}

const [model, ...flags] = process.argv.slice(2);
const smelt = new Smelt();
const browser = await launchBrowser();
try {
  const { job } = smelt.json(["compile", path.resolve(model), "-o", "model.tflite", ...flags]);
  const [largest] = smelt.json(["trace", job]).passes.filter((pass) => pass.changed && pass.index).sort((a, b) => b.ops - a.ops);
  const file = path.join(smelt.folder, "report.html");
  await time("smelt graph", () => smelt.run(["graph", job]));
  await time("smelt report", () => smelt.run(["report", job, "-o", file]));
  console.log(`${(statSync(file).size / 2 ** 20).toFixed(1)} MiB; ${largest.ops} ops after ${largest.name}`);

  const page = await browser.newPage({ viewport: { width: 1440, height: 860 } });
  const waitFor = (selector) => page.waitForFunction((wanted) => document.querySelector(wanted), selector);
  const show = async (key, selector = '#view[aria-busy="false"]') => {
    await page.keyboard.press(key);
    await waitFor(selector);
  };
  await time("open the page on the diff", async () => {
    await page.goto(`${pathToFileURL(file).href}#pass=${largest.index}&view=diff`);
    await waitFor('#view[aria-busy="false"]');
  });
  await time("show the IR", () => show("2"));
  await time("show the graph's first nodes", () => show("3", ".node"));
  await time("draw the rest of it", () => waitFor('#view[aria-busy="false"]'));
} finally {
  await browser.close();
  smelt.close();
}
