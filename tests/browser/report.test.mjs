// The report, as a reader uses it, in headless Chromium.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { after, before, test } from "node:test";
import { pathToFileURL } from "node:url";
import { CONVNET, DEADLINE, eventually, launchBrowser, Smelt } from "./support.mjs";

const V = "tensor<4xf32>";
const RELU = "sequential/re_lu/Relu6";
const CONV = "sequential/conv2d/convolution";

const smelt = new Smelt();
let browser;
let reports = 0;

before(async () => (browser = await launchBrowser()));
after(async () => {
  await browser?.close();
  smelt.close();
});

function writeReport(model, flags = [], status = 0) {
  const { job } = smelt.json(["compile", model, "-o", "model.tflite", ...flags], { status });
  const file = path.join(smelt.folder, `report ${++reports}.html`);
  smelt.run(["report", job, "-o", file]);
  return { job, file, passes: smelt.json(["trace", job]).passes };
}

/** A chain of ops, each of which also takes the first one's result. Gives the file's name. */
function writeChain(name, ops) {
  const spell = (text) => [...Buffer.from(text)].map((byte) => `\\${byte.toString(16).padStart(2, "0")}`).join("");
  const lines = ops.map(([op, source], i) =>
    op === "nn.mul"
      ? `%${i + 1} = "${op}"(%${i}, %0) : (${V}, ${V}) -> ${V} loc("${spell(source)}")`
      : `%${i + 1} = "${op}"(%${i}) : (${V}) -> ${V} loc("${spell(source)}")`,
  );
  const text = `func.func @main(%0: ${V}) -> ${V} {\n${lines.join("\n")}\nreturn %${ops.length} : ${V}\n}\n`;
  writeFileSync(path.join(smelt.folder, name), text);
  return name;
}

/** The test fails if the page throws, logs an error, opens a dialog or asks for anything but itself. */
async function open(t, file, { hash = "", ...options } = {}) {
  const page = await browser.newPage({ viewport: { width: 1400, height: 850 }, offline: true, ...options });
  const url = pathToFileURL(file).href;
  const faults = [];
  page.setDefaultTimeout(DEADLINE);
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  page.on("dialog", (dialog) => faults.push(dialog.message()) && dialog.dismiss());
  page.on("request", (request) => request.url().startsWith(url) || faults.push(request.url()));
  t.after(async () => {
    await page.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(url + hash);
  await settled(page);
  return page;
}

function settled(page) {
  return page.locator('#view[aria-busy="false"]').waitFor();
}

async function press(page, ...keys) {
  for (const key of keys) {
    await page.keyboard.press(key);
    await settled(page);
  }
}

async function click(page, locator) {
  await locator.click();
  await settled(page);
}

const chosenPass = (page) => page.locator('#passes [aria-selected="true"] .name').textContent();
const chosenOp = (page) => page.locator(".node.chosen .op").textContent();
const tab = (page, name) => page.getByRole("tab", { name });

/** Whether the element lies within the view's pane, and not scrolled out of it. */
async function isInView(page, locator) {
  const [pane, box] = [await page.locator("#view").boundingBox(), await locator.boundingBox()];
  return box.y >= pane.y && box.y + box.height <= pane.y + pane.height && box.x >= pane.x;
}

test("the chart and the list have every pass", async (t) => {
  const { file, passes } = writeReport(CONVNET);
  const page = await open(t, file);
  const names = () => page.locator("#passes .name").allTextContents();
  assert.deepEqual(await names(), passes.filter((pass) => pass.changed).map((pass) => pass.name));
  await page.getByLabel("unchanged too").check();
  assert.deepEqual(await names(), passes.map((pass) => pass.name));
  const heights = await page.locator("#chart .ops").evaluateAll((bars) => bars.map((bar) => bar.height.baseVal.value));
  assert.deepEqual(heights.map((height) => Math.round((height / heights[0]) * passes[0].ops)), passes.map((pass) => pass.ops));

  const idle = passes.find((pass) => !pass.changed);
  await click(page, tab(page, "Diff"));
  await click(page, page.locator("#chart .column").nth(idle.index));
  assert.equal(await page.locator("#view").textContent(), `${idle.name} changed nothing.`);
});

test("choose a pass, and see its diff and its IR", async (t) => {
  const { job, file } = writeReport(CONVNET);
  const page = await open(t, file);
  await click(page, tab(page, "Diff"));
  await click(page, page.getByRole("option", { name: "fuse-padding" }));
  assert.match(await page.locator(".text.removed", { hasText: "nn.pad" }).textContent(), /\) : tensor<\?x13x11x3xf32> loc/);
  assert.equal(await page.locator(".text.added .differs").first().textContent(), "%arg0");

  await click(page, page.getByLabel("in full"));
  const diff = smelt.run(["diff", job, "fuse-padding"]).split("\n").slice(2);
  for (const [side, sign] of [["removed", "-"], ["added", "+"]]) {
    const lines = diff.filter((line) => line.startsWith(sign)).map((line) => line.slice(1));
    assert.deepEqual(await page.locator(`.text.${side}`).allTextContents(), lines);
  }
  await click(page, tab(page, "IR"));
  const ir = smelt.run(["ir", job, "--after", "fuse-padding"]).trimEnd().split("\n");
  assert.deepEqual(await page.locator(".text").allTextContents(), ir);
  await page.locator("#filter").fill("NN.CONV");
  await settled(page);
  assert.deepEqual(await page.locator(".t-op").allTextContents(), ['"nn.conv"', '"nn.conv"']);
  await click(page, page.locator(".t-source").first());
  assert.equal(await page.locator("#detail h3").textContent(), CONV);
});

test("find a node, and follow it from pass to pass", async (t) => {
  const page = await open(t, writeReport(CONVNET).file);
  await page.locator("#search").fill("relu6 fused");
  assert.deepEqual(await page.locator("#matches .name").allTextContents(), [RELU]);
  await click(page, page.locator("#matches [role=option]"));
  assert.equal(await page.locator(".verdict").textContent(), `fused by tfl-fuse-activations into ${CONV}, ends in tfl.conv_2d`);
  assert.equal(await chosenOp(page), "tfl.conv_2d");
  assert.match(await page.locator("#detail dl").textContent(), /fused_activation_functionRELU6/);

  await click(page, page.locator(".events button", { hasText: "import" }));
  assert.equal(await chosenOp(page), "tf.Relu6");
  assert.ok(await isInView(page, page.locator(".node.chosen")));
  await click(page, tab(page, "IR"));
  assert.match(await page.locator(".row.marked").textContent(), /tf\.Relu6/);
  assert.ok(await isInView(page, page.locator(".row.marked")));

  await page.reload();
  await settled(page);
  assert.deepEqual([await chosenPass(page), await page.locator("#detail h3").textContent()], ["import", RELU]);
});

test("the graph is laid out by the library, and zooms and moves", async (t) => {
  const { job, file, passes } = writeReport(CONVNET);
  const page = await open(t, file, { hash: `#pass=${passes.find((pass) => pass.name === "tf-to-nn").index}` });
  await click(page, page.getByLabel("constants"));
  const { nodes } = smelt.json(["graph", job, "--after", "tf-to-nn"]);
  assert.deepEqual((await page.locator(".node .op").allTextContents()).sort(), nodes.map((node) => node.op).sort());
  assert.equal(await page.locator(".edge").count(), nodes.flatMap((node) => [...new Set(node.inputs)]).length);
  assert.equal(await page.locator(".notice").count(), 0, "this build has no layout library");

  await page.getByRole("button", { name: "Fit" }).click();
  const boxes = await page.locator(".node rect").evaluateAll((all) => all.map((rect) => rect.getBoundingClientRect().toJSON()));
  const overlap = (a, b) => a !== b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  assert.ok(!boxes.some((a) => boxes.some((b) => overlap(a, b))));
  assert.ok(new Set(boxes.map((box) => box.top)).size < boxes.length);
  const first = page.locator(".node rect").first();
  assert.ok((await isInView(page, first)) && (await isInView(page, page.locator(".node rect").last())));

  await page.getByRole("button", { name: "Zoom in" }).click();
  const zoomed = await first.boundingBox();
  assert.ok(zoomed.width > 1.2 * boxes[0].width);
  await page.mouse.move(340, 700);
  await page.mouse.down();
  await page.mouse.move(380, 700);
  await page.mouse.up();
  await eventually(async () => assert.equal(Math.round((await first.boundingBox()).x - zoomed.x), 40));
});

test("without the library the graph says so, and still shows its nodes", async (t) => {
  const { file } = writeReport(CONVNET);
  const text = readFileSync(file, "utf8");
  const start = text.indexOf("<script>\n/* dagre");
  assert.ok(start > 0);
  writeFileSync(file, text.slice(0, start) + text.slice(text.indexOf("</script>", start) + "</script>".length));
  const page = await open(t, file);
  assert.match(await page.locator(".notice").textContent(), /built without its graph layout library/);
  assert.ok((await page.locator(".node .op").allTextContents()).includes("tfl.conv_2d"));
});

test("the keyboard does it all", async (t) => {
  const { file, passes } = writeReport(CONVNET);
  const changed = passes.filter((pass) => pass.changed).map((pass) => pass.name);
  const page = await open(t, file);
  await press(page, "k", "k", "j");
  assert.equal(await chosenPass(page), changed.at(-2));
  await press(page, "Tab", "Tab", "Tab", "Home", "ArrowDown");
  assert.equal(await chosenPass(page), changed[1]);
  await press(page, "End", "Tab", "ArrowRight");
  assert.match(await page.locator("#view").textContent(), /remark.*leaving out 'serve'/);

  await press(page, "3", "/");
  await page.keyboard.type("maxpool");
  await press(page, "Enter");
  assert.equal(await chosenOp(page), "tfl.max_pool_2d");
  await press(page, "ArrowUp");
  assert.equal(await chosenOp(page), "tfl.depthwise_conv_2d");
  await press(page, "1", "/");
  await page.keyboard.type("zero_padding2d/pad");
  await press(page, "Enter");
  assert.equal(await chosenPass(page), "fuse-padding");
});

test("the theme follows the system until the reader chooses", async (t) => {
  const { file } = writeReport(CONVNET);
  for (const colorScheme of ["light", "dark"]) {
    const page = await open(t, file, { colorScheme });
    const isDark = async () => (await page.evaluate(() => getComputedStyle(document.body).backgroundColor)) !== "rgb(255, 255, 255)";
    assert.equal(await isDark(), colorScheme === "dark");
    await press(page, "t");
    assert.equal(await isDark(), colorScheme !== "dark");
  }
});

test("names that hold markup and quotes stay text", async (t) => {
  const names = ["</script><script>alert(1)</script>", `"><img src=x onerror='alert(2)'>`, "<!-- \\ &amp; `${é}` $& #%"];
  const model = writeChain(`<b>"it's".mlir`, [["nn.sin", names[0]], ["nn.cos", names[1]], ["nn.tanh", names[2]]]);
  const page = await open(t, writeReport(model).file);
  assert.equal(await page.locator("#label").textContent(), model);
  for (const [i, name] of names.entries()) {
    await page.locator("#search").fill(name);
    await click(page, page.locator("#matches [role=option]"));
    await click(page, tab(page, "Graph"));
    assert.equal(await page.locator("#detail h3").first().textContent(), name);
    assert.equal(await chosenOp(page), ["tfl.sin", "tfl.cos", "tfl.tanh"][i]);
    await click(page, tab(page, "Diff"));
    assert.equal(await page.locator(".row.marked .added .t-source").getAttribute("title"), name);
  }
  assert.equal(await page.locator("img, b").count(), 0);
});

test("quantization error is shown by layer, and the graph has the parameters", async (t) => {
  const flags = ["--quantize=int8", "--calibration", path.join(CONVNET, "../data_0.npz"), "--layer-errors"];
  const { job, file } = writeReport(CONVNET, flags);
  const expected = smelt.json(["fetch", job, "-o", "model.tflite"]).diagnostics.flatMap(({ location, message }) => {
    const error = /^layer error (\S+),/.exec(message)?.[1];
    return error ? [{ location, error: 100 * error }] : [];
  });
  assert.ok(expected.length >= 3);
  const page = await open(t, file);
  await click(page, tab(page, "Quantization"));
  assert.deepEqual(await page.locator("tbody td:first-child").allTextContents(), expected.map(({ location }) => location));
  for (const [i, text] of (await page.locator(".measure.own").allTextContents()).entries())
    assert.ok(Math.abs(parseFloat(text) - expected[i].error) <= 0.01 + expected[i].error / 20, `${text} for ${expected[i].error}`);
  await click(page, page.getByRole("button", { name: CONV }));
  await click(page, tab(page, "Graph"));
  assert.match(await page.locator("#detail dl").textContent(), /givesi8\[\?,6,5,8\]scales\[[\d.e-]+\]zero_points\[-128\]/);
});

test("a failed job opens on its error", async (t) => {
  const model = writeChain("failing.mlir", [["my.unknown", "<i>odd</i>"]]);
  const { file, passes } = writeReport(model, [], 1);
  const page = await open(t, file);
  assert.equal(await page.locator("#status").textContent(), "rejected");
  assert.match(await page.locator("#fault").textContent(), /my\.unknown/);
  assert.match(await page.locator("#view").textContent(), /my\.unknown/);
  assert.equal(await chosenPass(page), passes.findLast((pass) => pass.failed || pass.changed).name);
});

test("a job without IR says why", async (t) => {
  writeFileSync(path.join(smelt.folder, "broken.mlir"), "func.func @main( {\n");
  const unread = await open(t, writeReport("broken.mlir", [], 1).file);
  assert.match(await unread.locator("#view").textContent(), /failed before its model was read/);
  assert.match(await unread.locator("#fault").textContent(), /^broken\.mlir:1:/);
  const bare = await open(t, writeReport(writeChain("bare.mlir", [["nn.sin", "sine"]]), ["--no-snapshots"]).file);
  assert.match(await bare.locator("#view").textContent(), /without --no-snapshots/);
});

test("it works in a sandboxed frame, as in a notebook", async (t) => {
  const { file } = writeReport(CONVNET);
  const escaped = readFileSync(file, "utf8").replaceAll("&", "&amp;").replaceAll('"', "&quot;");
  const page = await browser.newPage({ viewport: { width: 900, height: 700 } });
  t.after(() => page.close());
  page.setDefaultTimeout(DEADLINE);
  await page.setContent(`<iframe sandbox="allow-scripts" width="880" height="680" srcdoc="${escaped}"></iframe>`);
  const frame = page.frameLocator("iframe");
  await settled(frame);
  await frame.locator("#theme").dispatchEvent("click");
  await frame.locator("html[data-theme=dark]").waitFor();
  assert.ok((await frame.locator(".node .op").allTextContents()).includes("tfl.conv_2d"));
  assert.ok(await frame.locator("#fault").isHidden());
});

test("of a large model, only what is looked at is drawn", async (t) => {
  const ops = Array.from({ length: 5000 }, (_, i) => [i % 50 ? "nn.sin" : "nn.mul", `block ${i}/op`]);
  const page = await open(t, writeReport(writeChain("large.mlir", ops)).file, { hash: "#view=ir&node=block 4900/op" });
  assert.ok((await page.locator(".row").count()) < 500);
  assert.ok(await isInView(page, page.locator(".row.marked")));
  await page.locator("#view").evaluate((pane) => (pane.scrollTop = 0));
  await page.locator(".text", { hasText: "func.func @main" }).waitFor();
  await click(page, tab(page, "Graph"));
  assert.match(await page.locator(".notice").textContent(), /3,000 of 5,002 nodes/);
  assert.equal(await chosenOp(page), "tfl.mul");
  assert.ok(await isInView(page, page.locator(".node.chosen")));
});
