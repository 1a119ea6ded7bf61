// The first rows as they were read, under a menu of each column's role.
import { OPTION_OF_ROLE } from "./options.js";
import { byId, element, menu, say } from "./page.js";

const ROLES = Object.keys(OPTION_OF_ROLE);

function roleMenu({ name, role }, { choices, extend }) {
  // A run that failed early gave no roles.
  const shown = role ?? ROLES.find((own) => choices.options[OPTION_OF_ROLE[own]]?.includes(name));
  const entries = [...(shown ? [] : [["", say("automatic")]]), ...ROLES.map((own) => [own, say(`role_${own}`)])];
  const select = menu(`role:${name}`, entries, shown, (chosen) => extend({ [OPTION_OF_ROLE[chosen]]: [name] }));
  select.ariaLabel = say("role_of", { name });
  return select;
}

export function showPreview(view) {
  const { columns = [], n_rows: rows, n_columns: width = 0 } = view.reply.table ?? {};
  byId("size").textContent = rows ? say("size", { rows, columns: width }) : "";
  byId("more-columns").textContent = width > columns.length ? say("columns_shown", { shown: columns.length, columns: width }) : "";
  if (!columns.length) return byId("preview").replaceChildren();

  const row = (tag, content) =>
    element("tr", {}, ...columns.map((column) => element(tag, { className: column.role ?? "", title: column.name }, content(column))));
  const head = element("thead", {}, row("th", ({ name }) => name), row("td", (column) => roleMenu(column, view)));
  const body = element("tbody", {}, ...columns[0].cells.map((_, at) => row("td", ({ cells }) => cells[at])));
  byId("preview").replaceChildren(element("table", {}, head, body));
}
