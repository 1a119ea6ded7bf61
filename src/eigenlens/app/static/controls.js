// A control for each declared option. The usual ones stand in front, and the rest under "All options".
import { byId, declared, element, menu, say, setup } from "./page.js";

const MOST_CHIPS = 30;
const ADD_FILE = "/"; // no file has this name
const IN_FRONT = ["samples_in", "recipe", "samples", "k", "scale", "method", "batch"];

const choiceText = (name, value) => setup.words[`${name}_${value}`] ?? String(value);

function automatic(name, { reply }) {
  const decided = name === "k" ? reply.k : reply.decided?.[name];
  return decided ? say("automatic_as", { value: choiceText(name, decided) }) : say("automatic");
}

function input(control, view) {
  const { name, kind, choices } = control;
  const { options, files, data } = view.choices;
  const value = options[name];
  const set = (chosen) => view.change({ [name]: chosen });
  const among = (names, unset) => {
    const entries = [...new Set([...names, value ?? []].flat())].map((own) => [own, own]);
    return [["", unset], ...entries];
  };
  // What a run decided is only the automatic choice if it was not told.
  const unset = value === undefined ? automatic(name, view) : say("automatic");

  if (kind === "path") {
    const entries = [...among(files.filter((file) => file !== data), say("none")), [ADD_FILE, say("add_file")]];
    return menu(name, entries, value, (file) => (file === ADD_FILE ? view.addFile(name) : set(file)));
  }
  if (name === "batch") return menu(name, among(view.reply.labels ?? [], say("none")), value, set);
  if (name === "sheet" && view.reply.sheets?.length) {
    return menu(name, view.reply.sheets.map((sheet) => [sheet, sheet]), value, set);
  }
  if (choices.length) {
    const entries = choices.map((choice) => [choice, choice === "auto" ? unset : choiceText(name, choice)]);
    return menu(name, control.default ? entries : [["", unset], ...entries], value ?? control.default, set);
  }
  if (kind === "bool" && control.default === false) {
    return element("input", { name, type: "checkbox", checked: value, onchange: ({ target }) => set(target.checked) });
  }
  if (kind === "bool") {
    const entries = [["", unset], ["true", say("yes")], ["false", say("no")]];
    return menu(name, entries, String(value), (chosen) => set(chosen ? chosen === "true" : null));
  }
  if (kind === "list") {
    const onchange = ({ target }) => set(target.value.split("\n").filter((line) => line.trim()));
    return element("textarea", { name, rows: 1, placeholder: say("one_a_line"), value: value?.join("\n") ?? "", onchange });
  }
  const placeholder = control.default ?? unset;
  return element("input", { name, type: "text", value: value ?? "", placeholder, onchange: ({ target }) => set(target.value) });
}

const field = (text, control, title = "") =>
  element("label", { className: "field", title }, element("span", {}, ...[text].flat()), control);

function named(name, view) {
  const control = declared(name);
  return field(setup.words[`option_${name}`] ?? control.flag, input(control, view), control.help);
}

function rotation({ choices, change }) {
  const current = setup.rotations.find((name) => choices.options[name]);
  const entries = [["", say("none")], ...setup.rotations.map((name) => [name, choiceText("rotation", name)])];
  const onChoice = (name) => change(name ? { [name]: true } : { [current]: null });
  return field(say("option_rotation"), menu("rotation", entries, current, onChoice));
}

function keptLabels({ choices: { options }, reply, change }) {
  const kept = options.keep ?? [];
  const boxes = (reply.labels ?? []).filter((label) => label !== options.batch).map((label) => {
    const onchange = ({ target }) => change({ keep: target.checked ? [...kept, label] : kept.filter((own) => own !== label) });
    const box = element("input", { type: "checkbox", name: `keep:${label}`, checked: kept.includes(label), onchange });
    return element("label", {}, box, label);
  });
  return options.batch && boxes.length > 0 && element("fieldset", {}, element("legend", {}, say("option_keep")), ...boxes);
}

function leftOut({ choices, change }) {
  const ids = choices.options.exclude_rows;
  if (!ids) return [];
  const chip = (name) => {
    const onclick = () => change({ exclude_rows: ids.filter((id) => id !== name) });
    return element("button", { title: say("put_back", { name }), onclick }, `${name} ×`);
  };
  return [
    element("span", { className: "hint" }, `${say("left_out")} (${ids.length})`),
    ...ids.slice(0, MOST_CHIPS).map(chip),
    element("button", { onclick: () => change({ exclude_rows: null }) }, say("put_all_back")),
  ];
}

function allOptions(view, shownElsewhere) {
  const groups = new Map();
  for (const control of setup.controls) {
    if (shownElsewhere.includes(control.name) || ![null, view.choices.options.method].includes(control.method)) continue;
    const row = field([element("code", {}, control.flag), control.help], input(control, view));
    groups.set(control.group, [...(groups.get(control.group) ?? []), row]);
  }
  return [...groups].flatMap(([title, rows]) => [element("h3", {}, title), ...rows]);
}

export function showControls(view) {
  const { files, data } = view.choices;
  const sheet = view.reply.sheets?.length ? ["sheet"] : [];
  const dataFile = menu("data", files.map((file) => [file, file]), data, view.chooseData);
  byId("reading").replaceChildren(
    ...[...sheet, "samples_in", "recipe", "samples"].map((name) => named(name, view)),
    ...(files.length > 1 ? [field(say("data_file"), dataFile)] : []),
  );
  const fields = [...["k", "scale", "method"].map((name) => named(name, view)), rotation(view), named("batch", view)];
  byId("analysis").replaceChildren(...[...fields, keptLabels(view)].filter(Boolean));
  byId("left-out").replaceChildren(...leftOut(view));
  byId("all-options").lastElementChild.replaceChildren(...allOptions(view, [...IN_FRONT, ...sheet, ...setup.rotations]));
}

export function goToControl(name) {
  const [control] = document.getElementsByName(name);
  control?.closest("details")?.setAttribute("open", "");
  control?.scrollIntoView({ block: "center" });
  control?.focus();
}
