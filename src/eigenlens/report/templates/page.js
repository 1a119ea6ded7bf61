// Draws each chart from its Vega-Lite spec and wires up its controls. The charts themselves are defined in Python.
const { charts, datasets, words } = JSON.parse(document.getElementById("charts").textContent);
const NARROW = 560; // pixels; below this, legends go under the chart
const LEAST_MARGIN = 60;
const MOST_SVG_POINTS = 3000;

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function showTooltip(handler, event, item, value) {
  const box = document.getElementById("tooltip");
  box.hidden = !value;
  if (!value) return;
  const row = (cells) => element("tr", {}, ...cells.map((cell) => element("td", {}, String(cell ?? "–"))));
  box.replaceChildren(...Object.entries(value).map(row));
  box.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - box.offsetWidth - 4))}px`;
  box.style.top = `${Math.max(0, Math.min(event.clientY + 14, innerHeight - box.offsetHeight - 4))}px`;
}

function chosenSpec({ spec: base, controls }) {
  const spec = structuredClone(base);
  for (const control of controls) {
    for (const [path, value] of control.options?.[control.value].edits ?? []) {
      path.slice(0, -1).reduce((node, key) => node[key], spec)[path.at(-1)] = structuredClone(value);
    }
    const parameter = !control.options && spec.params?.find(({ name }) => name === control.name);
    if (parameter) parameter.value = control.value;
  }
  // Vega writes into the rows it is given, so each chart takes its own.
  for (const name in spec.datasets) spec.datasets[name] = datasets[spec.datasets[name]].map((row) => ({ ...row }));
  return spec;
}

function fitTo(width, spec) {
  if (width < NARROW) {
    const layout = { bottom: { direction: "vertical", margin: 8 } };
    Object.assign(spec.config.legend, { orient: "bottom", offset: 10, labelLimit: width - 100, layout });
  }
  if (spec.config.legend.orient === "bottom") {
    for (const { legend, scale } of spec.layer.flatMap((layer) => Object.values(layer.encoding))) {
      if (!legend?.columns) continue;
      const widest = Math.max(...scale.domain.map((level) => level.length * (/[^\0-\u2e7f]/.test(level) ? 12 : 7)));
      legend.columns = Math.max(1, Math.floor((width - 70) / (widest + 26)));
    }
  }
  if (spec.usermeta.narrow) {
    if (width < spec.width + 10) [spec.width, spec.height] = spec.usermeta.narrow;
    return spec;
  }
  if (spec.datasets.points) spec.height = Math.min(spec.height, Math.round(0.85 * width));
  spec.width = Math.min(width - LEAST_MARGIN, spec.width * 1.1);
  return spec;
}

async function draw(chart) {
  const box = chart.box;
  chart.width = box.clientWidth;
  const spec = fitTo(chart.width, chosenSpec(chart));
  // Hovering misses its point on a canvas that is shrunk as a picture.
  const many = !spec.usermeta.narrow && Object.values(spec.datasets).some((rows) => rows.length > MOST_SVG_POINTS);
  box.view?.finalize();
  box.style.minHeight = `${box.offsetHeight}px`; // or the page would jump while the box is empty
  delete box.dataset.drawn;
  const options = { renderer: many ? "canvas" : "svg", tooltip: showTooltip, actions: false, defaultStyle: false };
  box.view = (await vegaEmbed(box, spec, options)).view;
  // Vega's own fitting would cut off a legend that is taller than the plot.
  const excess = box.querySelector("svg, canvas").getAttribute("width") / (many ? devicePixelRatio : 1) - chart.width;
  if (!spec.usermeta.narrow && excess > 0) await box.view.width(Math.max(spec.width - excess, 100)).runAsync();
  box.style.minHeight = "";
  box.dataset.drawn = "";
}

function zoom(view, factor) {
  for (const channel of ["x", "y"]) {
    const [low, high] = view.scale(channel).domain();
    view.signal(`zoom_${channel}`, [-factor, factor].map((side) => (low + high + side * (high - low)) / 2));
  }
  view.runAsync();
}

function input(chart, control) {
  const { kind, name, label, value, limits, options } = control;
  if (kind === "zoom") {
    const button = (text, title, onclick) => element("button", { title, onclick }, text);
    return element(
      "span", {},
      button("+", words.zoom_in, () => zoom(chart.box.view, 1 / 1.5)),
      button("−", words.zoom_out, () => zoom(chart.box.view, 1.5)),
      button(words.reset, words.reset, () => draw(chart)),
    );
  }
  const field = options
    ? element("select", { name }, ...options.map(({ text }, i) => new Option(text, i, false, i === value)))
    : element("input", { name, type: kind, ...(limits && { min: limits[0], max: limits[1], step: "any" }) });
  const property = { select: "selectedIndex", checkbox: "checked", range: "valueAsNumber", search: "value" }[kind];
  field[property] = value;
  field.oninput = () => {
    control.value = field[property];
    if (options) draw(chart);
    else chart.box.view?.signal(name, control.value).runAsync();
  };
  return element("label", {}, label, field);
}

function saveButton(chart, number, format) {
  const onclick = async () => {
    const href = await chart.box.view.toImageURL(format, format === "png" ? 3 : 1);
    element("a", { href, download: `figure-${number}.${format}` }).click();
  };
  return element("button", { title: words.save, onclick }, format.toUpperCase());
}

document.querySelectorAll(".chart").forEach((box, i) => {
  const chart = Object.assign(charts[i], { box });
  box.previousElementSibling.append(...chart.controls.map((control) => input(chart, control)));
  box.nextElementSibling.append(saveButton(chart, i + 1, "svg"), saveButton(chart, i + 1, "png"));
});

async function drawChanged() {
  for (const chart of charts) {
    if (chart.width === chart.box.clientWidth || (chart.width && matchMedia("print").matches)) continue;
    await draw(chart).catch(console.error);
    await new Promise((resume) => setTimeout(resume)); // lets the reader start while the rest is drawn
  }
}

let resizing;
addEventListener("resize", () => {
  clearTimeout(resizing);
  resizing = setTimeout(drawChanged, 150);
});
await drawChanged();
document.body.dataset.ready = "";
