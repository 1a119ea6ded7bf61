// Files that are dropped anywhere on the page, or on the report inside it.

// A folder, such as one from 10x, stands for the files directly in it.
async function filesIn(folder) {
  const reader = folder.createReader();
  const entries = [];
  for (let more; (more = await new Promise((resolve) => reader.readEntries(resolve))).length; ) entries.push(...more);
  const shown = entries.filter((entry) => entry.isFile && !entry.name.startsWith("."));
  return Promise.all(shown.map((entry) => new Promise((resolve) => entry.file(resolve))));
}

async function droppedFiles({ items }) {
  const found = [...items].filter(({ kind }) => kind === "file").map((item) => {
    const entry = item.webkitGetAsEntry();
    return entry?.isDirectory ? filesIn(entry) : item.getAsFile();
  });
  return (await Promise.all(found)).flat();
}

// They arrive as the detail of a "files" event on the app's document.
export function watchForDrops(page) {
  const highlight = (isOn) => document.body.classList.toggle("dragging", isOn);
  page.addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    highlight(true);
  });
  page.addEventListener("dragleave", (event) => event.relatedTarget || highlight(false));
  page.addEventListener("drop", async (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    highlight(false);
    document.dispatchEvent(new CustomEvent("files", { detail: await droppedFiles(event.dataTransfer) }));
  });
}
