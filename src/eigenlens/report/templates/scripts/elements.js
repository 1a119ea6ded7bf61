// What the other scripts share. The page joins them into one module.
const words = JSON.parse(document.getElementById("words").textContent);

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function say(code, values) {
  return words[code].replace(/\{(\w+)\}/g, (_, name) => values[name].toLocaleString("en"));
}

function clamp(value, low, high) {
  return Math.max(low, Math.min(value, high));
}
