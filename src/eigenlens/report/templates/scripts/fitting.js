// Changes to a chart's spec that fit it to the width of its place on the page.
const NARROW = 560; // pixels; below this, legends go under the chart
const LEAST_MARGIN = 60;
const LEAST_WIDTH = 100;
const ROW_NAMES_SHARE = 0.45; // of a narrow chart's width, at most
const LEAST_ROW_NAMES = 100;

function channelsOf(spec) {
  return spec.layer.flatMap((layer) => Object.values(layer.encoding));
}

// Cut in the middle, since long names often differ only at the end.
function shortenedTo(limit, name, font) {
  const letters = [...name];
  let form = name;
  for (let kept = Math.min(letters.length >> 1, 30); kept > 0 && textWidth(form, font) > limit; kept--) {
    form = `${letters.slice(0, kept).join("")}…${letters.slice(-kept).join("")}`;
  }
  return form;
}

// The names along a bar chart or a heatmap give way to the bars and cells.
function fitBandNames(width, spec) {
  const room = Math.min(ROW_NAMES_SHARE * width, width - (spec.usermeta.least_width ?? 0) - 20);
  for (const { type, axis } of channelsOf(spec)) {
    const names = spec.params?.find(({ name }) => axis?.labelExpr === `${name}[datum.value]`);
    if (type !== "ordinal" || !names) continue;
    const limit = clamp(room, LEAST_ROW_NAMES, axis.labelLimit);
    const shown = names.value.map((name) => shortenedTo(limit, name, spec.config.font));
    const name = `${names.name}Fitted`; // the hover keeps the full names
    if (!spec.params.some((other) => other.name === name)) spec.params.push({ name, value: shown });
    Object.assign(axis, { labelExpr: `${name}[datum.value]`, labelLimit: 0 });
  }
}

function fitLegends(width, spec) {
  const legends = spec.config.legend;
  if (width < NARROW) {
    const layout = { bottom: { direction: "vertical", margin: 8 } };
    Object.assign(legends, { orient: "bottom", offset: legends.offset ?? 10, labelLimit: width - 100, layout });
  }
  if (legends.orient !== "bottom") return;
  for (const { legend, scale } of channelsOf(spec)) {
    if (!legend?.columns) continue;
    const widest = Math.max(...scale.domain.map((level) => textWidth(level, spec.config.font)));
    legend.columns = Math.max(1, Math.floor((Math.min(width, spec.width + 70) - 70) / (widest + 28)));
  }
}

function fitTo(width, spec) {
  fitLegends(width, spec);
  fitBandNames(width, spec);
  if (spec.usermeta.narrow) {
    if (width < spec.width + 10) [spec.width, spec.height] = spec.usermeta.narrow;
    return spec;
  }
  if (spec.datasets.points) spec.height = Math.min(spec.height, Math.round(0.85 * width));
  spec.width = Math.max(Math.min(width - LEAST_MARGIN, spec.width * 1.1), spec.usermeta.least_width ?? 0);
  return spec;
}

// Vega's own fitting would cut off a legend that is taller than the plot.
async function trimExcess(box, width, spec) {
  const least = spec.usermeta.least_width;
  const excess = pictureWidth(box) - width;
  if (spec.usermeta.narrow || excess <= 0) return;
  await box.view.width(Math.max(spec.width - excess, least ?? LEAST_WIDTH)).runAsync();
  // Cells that can get no narrower are scrolled to, as shrinking would make their figures too small to read.
  box.classList.toggle("scrolls", Boolean(least) && pictureWidth(box) > width + 8);
}
