// Elements and words. Text only ever becomes a text node, so a name from the data cannot be markup.

export const setup = {}; // the language, its words, and the declared options

export const byId = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

export function say(code, values = {}) {
  const all = { limit: setup.limit / 1e9, ...values };
  return setup.words[code].replace(/\{(\w+)\}/g, (_, name) => all[name].toLocaleString("en"));
}

export function adopt(described) {
  Object.assign(setup, described);
  document.documentElement.lang = setup.lang === "zh" ? "zh-Hans" : "en";
  for (const node of document.querySelectorAll("[data-say]")) node.textContent = say(node.dataset.say);
}

export const declared = (name) => setup.controls.find((control) => control.name === name);

// `entries` are pairs of a value and its text.
export function menu(name, entries, value, onChoice) {
  const options = entries.map(([own, text]) => new Option(text, own, false, own === value));
  return element("select", { name, onchange: (event) => onChoice(event.target.value) }, ...options);
}
