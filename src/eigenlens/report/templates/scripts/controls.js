// The menus and buttons around a chart.
const VALUE_PROPERTY = { select: "selectedIndex", checkbox: "checked", range: "valueAsNumber" };

function zoomButtons({ motion }) {
  const button = (text, title, onclick) => element("button", { title, onclick }, text);
  return element(
    "span", {},
    button("+", words.zoom_in, () => motion.zoom(ZOOM_STEP)),
    button("−", words.zoom_out, () => motion.zoom(1 / ZOOM_STEP)),
    button(words.reset, words.reset, motion.reset),
  );
}

function searchField(chart, { name, label, value: roll }) {
  const field = element("input", { name, type: "search", autocapitalize: "off", spellcheck: false });
  const status = element("output", {});
  field.oninput = () => search(chart, field.value, roll, status);
  return [element("label", {}, label, field), status];
}

function choose(chart, control, option) {
  control.value = option;
  if (["x", "y"].includes(control.name)) {
    // A view of one plane means nothing on another.
    delete chart.settings.focus;
    chart.box.classList.remove("zoomed");
  }
  draw(chart);
}

function input(chart, control) {
  const { kind, name, label, value, limits, options } = control;
  if (kind === "zoom") return zoomButtons(chart);
  if (kind === "search") return searchField(chart, control);
  const field = options
    ? element("select", { name }, ...options.map(({ text }, i) => new Option(text, i)))
    : element("input", { name, type: kind, ...(limits && { min: limits[0], max: limits[1], step: "any" }) });
  const property = VALUE_PROPERTY[kind];
  field[property] = value;
  if (!options) chart.settings[name] = value;
  field.oninput = () => (options ? choose(chart, control, field[property]) : update(chart, { [name]: field[property] }));
  return element("label", {}, label, field);
}

function saveButton(chart, number, format) {
  const onclick = async () => {
    const href = await chart.box.view.toImageURL(format, format === "png" ? 3 : 1);
    element("a", { href, download: `figure-${number}.${format}` }).click();
  };
  return element("button", { title: words.save, onclick }, format.toUpperCase());
}
