// Draws each chart from its Vega-Lite spec, from the top of the page down. The charts are defined in Python.
const { charts, datasets } = JSON.parse(document.getElementById("charts").textContent);
const MOST_SVG_POINTS = 3000;

function chosenSpec({ spec: base, controls, settings }) {
  const spec = structuredClone(base);
  for (const control of controls) {
    for (const [path, value] of control.options?.[control.value].edits ?? []) {
      path.slice(0, -1).reduce((node, key) => node[key], spec)[path.at(-1)] = structuredClone(value);
    }
  }
  for (const parameter of spec.params ?? []) {
    if (parameter.name in settings) parameter.value = settings[parameter.name];
  }
  // Vega-Lite's own zoom is for notebooks. It knows no fingers, and a scroll would leave it panning for ever.
  if (spec.usermeta.motion) for (const layer of spec.layer) delete layer.params;
  // Vega writes into the rows it is given, so each chart takes its own.
  for (const name in spec.datasets) spec.datasets[name] = datasets[spec.datasets[name]].map((row) => ({ ...row }));
  return spec;
}

async function embed(chart) {
  const box = chart.box;
  chart.width = box.clientWidth;
  const spec = fitTo(chart.width, chosenSpec(chart));
  const hasMany = Object.values(spec.datasets).some((rows) => rows.length > MOST_SVG_POINTS);
  box.view?.finalize();
  box.classList.remove("scrolls");
  box.style.minHeight = `${box.offsetHeight}px`; // or the page would jump while the box is empty
  const options = { renderer: hasMany ? "canvas" : "svg", tooltip: false, actions: false, defaultStyle: false };
  box.view = (await vegaEmbed(box, spec, options)).view;
  await trimExcess(box, chart.width, spec);
  await placeNames(chart);
  box.style.minHeight = "";
}

// A view must finish one change before it is given the next.
function inTurn(chart, work) {
  chart.queue = chart.queue.then(work).catch(console.error);
  return chart.queue;
}

function draw(chart) {
  hideTooltip();
  delete chart.box.dataset.drawn;
  return inTurn(chart, async () => {
    delete chart.box.dataset.drawn;
    await embed(chart);
    chart.box.dataset.drawn = "";
    chart.box.previousElementSibling.inert = false;
  });
}

// Sets some of the chart's parameters. They are kept when it is drawn again.
function update(chart, values) {
  Object.assign(chart.settings, values);
  return inTurn(chart, async () => {
    const view = chart.box.view;
    const changed = Object.entries(chart.settings).filter(([name, value]) => view && view.signal(name) !== value);
    if (!changed.length) return;
    for (const [name, value] of changed) view.signal(name, value);
    await view.runAsync();
    await placeNames(chart);
  });
}

async function drawChanged() {
  for (const chart of charts) {
    if (chart.width === chart.box.clientWidth || (chart.width && matchMedia("print").matches)) continue;
    await draw(chart);
    await new Promise((resume) => setTimeout(resume)); // lets the reader start while the rest is drawn
  }
}

document.querySelectorAll(".chart").forEach((box, i) => {
  const chart = Object.assign(charts[i], { box, settings: {}, queue: Promise.resolve() });
  chart.motion = motionOf(chart);
  watchGestures(box, chart.motion);
  box.previousElementSibling.append(...chart.controls.flatMap((control) => input(chart, control)));
  box.previousElementSibling.inert = true; // until there is a view to control
  box.nextElementSibling.append(saveButton(chart, i + 1, "svg"), saveButton(chart, i + 1, "png"));
});

let resizing;
addEventListener("resize", () => {
  clearTimeout(resizing);
  resizing = setTimeout(drawChanged, 150);
});
await drawChanged();
document.body.dataset.ready = "";
