// A button under each table that copies it, for a spreadsheet or a word processor.
const CONFIRMED_FOR = 2000; // milliseconds

function cellForSpreadsheet(cell) {
  const text = cell.textContent.replace(/\s+/g, " ").trim();
  // A spreadsheet would take a typographic minus or grouped digits for text.
  if (cell.matches("td.number")) return text.replaceAll("−", "-").replace(/(\d),(?=\d{3})/g, "$1");
  return text.includes('"') ? `"${text.replaceAll('"', '""')}"` : text;
}

function copyTable(table) {
  const lines = [...table.rows].map((row) => [...row.cells].map(cellForSpreadsheet).join("\t"));
  const fill = (event) => {
    event.clipboardData.setData("text/plain", lines.join("\n"));
    event.clipboardData.setData("text/html", table.outerHTML.replaceAll("−", "-"));
    event.preventDefault();
  };
  // Unlike navigator.clipboard, this works in a frame. Where it is refused, the table is left selected.
  getSelection().selectAllChildren(table);
  document.addEventListener("copy", fill);
  const isCopied = document.execCommand("copy");
  document.removeEventListener("copy", fill);
  if (isCopied) getSelection().removeAllRanges();
  return isCopied;
}

for (const table of document.querySelectorAll(".table table")) {
  const button = element("button", { className: "copy" }, words.copy);
  button.onclick = () => {
    button.textContent = copyTable(table) ? words.copied : words.selected;
    setTimeout(() => (button.textContent = words.copy), CONFIRMED_FOR);
  };
  table.closest(".table").append(button);
}
