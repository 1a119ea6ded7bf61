// How one choice changes the others. Options are never changed in place, since the history holds them.
import { declared, setup } from "./page.js";

export const OPTION_OF_ROLE = { measurement: "measure", label: "label", id: "id", ignored: "ignore" };
const ROLE_OPTIONS = Object.values(OPTION_OF_ROLE);
const OF_ONE_TABLE = [...ROLE_OPTIONS, "batch", "weights", "exclude_rows", "supplementary_rows", "reverse", "pivot"];
// What would be refused, or would name things that are gone, once the option on the left has changed.
const LAPSES_WITH = {
  sheet: [...OF_ONE_TABLE, "samples_in", "header", "categorical"],
  samples_in: OF_ONE_TABLE,
  batch: ["reference_batch"],
  derivative: ["window"],
};

const isUnset = (name, value) => value == null || value.length === 0 || value === declared(name).default;

// With these values in place of the earlier ones. null drops an option.
export function changed(options, values) {
  const next = { ...options };
  for (const name in values) {
    for (const lapsed of LAPSES_WITH[name] ?? []) delete next[lapsed];
    if (setup.rotations.includes(name)) setup.rotations.forEach((rotation) => delete next[rotation]);
  }
  Object.assign(next, values);
  if (next.batch) next.keep = next.keep?.filter((label) => label !== next.batch);
  else for (const name of ["keep", "reference_batch", "mean_only"]) delete next[name];
  const suitsMethod = (name) => [null, next.method].includes(declared(name).method);
  return Object.fromEntries(Object.entries(next).filter(([name, value]) => !isUnset(name, value) && suitsMethod(name)));
}

// The same, but a list grows. A column that is given a role loses its earlier one.
export function extended(options, values) {
  const merged = { ...values };
  for (const [name, value] of Object.entries(values)) {
    if (value == null || declared(name).kind !== "list") continue;
    const added = [value].flat();
    for (const other of ROLE_OPTIONS.includes(name) ? ROLE_OPTIONS : []) {
      merged[other] = options[other]?.filter((column) => !added.includes(column));
    }
    merged[name] = [...new Set([...(options[name] ?? []), ...added])];
  }
  return changed(options, merged);
}
