// The chart of the passes, and their list.

/** @param {Pass} pass */
function passClass(pass) {
  return pass.failed ? "failed" : pass.changed ? "changed" : "unchanged";
}

function drawChart() {
  const { passes } = state.job;
  const { clientWidth: width, clientHeight: height } = byId("chart");
  const left = 108;
  const step = Math.max(width - left - 16, 1) / Math.max(passes.length, 1);
  const gap = Math.min(step / 5, 4);
  /** @type {{name: string, top: number, bottom: number, of: (pass: Pass) => number, format: (n: number) => string}[]} */
  const rows = [
    { name: "ops", top: 10, bottom: 56, of: (pass) => pass.ops, format: formatCount },
    { name: "time", top: 66, bottom: height - 8, of: (pass) => pass.microseconds, format: formatTime },
  ];
  const most = rows.map((row) => passes.reduce((largest, pass) => Math.max(largest, row.of(pass)), 1));
  const chart = svg("svg", { width, height, role: "img", "aria-label": "The list of passes has the same figures" });
  for (const pass of passes) {
    const x = left + pass.index * step;
    const column = svg(
      "g",
      { class: passClass(pass), click: () => choosePass(pass.index) },
      svg("title", {}, `${pass.index} ${pass.name}: ${formatCount(pass.ops)} ops, ${formatTime(pass.microseconds)}`),
      svg("rect", { class: "column", x, y: 4, width: step, height: height - 8, rx: 3 }),
    );
    rows.forEach((row, i) => {
      const size = ((row.bottom - row.top) * row.of(pass)) / most[i];
      const bar = { x: x + gap / 2, y: row.bottom - size, width: step - gap, height: size };
      column.append(svg("rect", { class: row.name, ...bar, rx: 1.5, "pointer-events": "none" }));
    });
    chart.append(column);
  }
  rows.forEach((row, i) => {
    chart.append(
      svg("line", { class: "axis", x1: left, x2: width - 16, y1: row.bottom + 0.5, y2: row.bottom + 0.5 }),
      svg("text", { class: "caption", x: 16, y: row.bottom - 18 }, row.name === "ops" ? "Ops" : "Time"),
      svg("text", { x: 16, y: row.bottom - 4 }, `up to ${row.format(most[i])}`),
    );
  });
  byId("chart").replaceChildren(chart);
  markChart();
}

function markChart() {
  byId("chart")
    .querySelectorAll("g")
    .forEach((column, index) => column.classList.toggle("chosen", index === state.pass));
}

function listedPasses() {
  const all = inputById("all-passes").checked;
  return state.job.passes.filter((pass) => all || pass.changed || pass.failed || pass.index === state.pass);
}

/** @param {Pass} pass */
function passOption(pass) {
  const growth = pass.failed ? 0 : pass.ops - (state.job.passes[pass.index - 1]?.ops ?? 0);
  const sign = growth < 0 ? "−" : pass.index ? "+" : "";
  return html(
    "div",
    {
      role: "option",
      id: `pass-${pass.index}`,
      class: passClass(pass),
      title: `${pass.name}: ${pass.failed ? "failed" : `${formatCount(pass.ops)} ops after it`}`,
      "aria-selected": pass.index === state.pass,
      click: () => choosePass(pass.index),
    },
    html("span", { class: "figure index" }, String(pass.index)),
    html("span", { class: "name" }, pass.name),
    html("span", { class: growth < 0 ? "figure fewer" : "figure" }, growth ? sign + formatCount(Math.abs(growth)) : ""),
    html("span", { class: "figure duration" }, formatTime(pass.microseconds)),
  );
}

function drawPasses() {
  const list = byId("passes");
  list.replaceChildren(...listedPasses().map(passOption));
  if (!state.job.passes.length) return;
  list.setAttribute("aria-activedescendant", `pass-${state.pass}`);
  reveal(list, byId(`pass-${state.pass}`), "nearest");
  markChart();
}

/** @param {number} distance in listed passes */
function stepPass(distance) {
  const passes = listedPasses();
  const at = passes.findIndex((pass) => pass.index === state.pass);
  const next = passes[Math.max(0, Math.min(at + distance, passes.length - 1))];
  if (next && next.index !== state.pass) choosePass(next.index);
}
