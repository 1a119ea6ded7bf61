// Requests to the server, and the bar that shows long ones. A failure comes back as { error }.
import { byId, say, setup } from "./page.js";

const POLL_MS = 300; // quicker work shows no bar
let uploading = null;

export async function ask(path, body, lang = setup.lang) {
  try {
    const how = body && { method: "POST", body: JSON.stringify(body) };
    return await (await fetch(lang ? `${path}?lang=${lang}` : path, how)).json();
  } catch {
    return { error: say("unreachable") };
  }
}

function showProgress(text, share) {
  const box = byId("progress");
  box.hidden = false;
  box.querySelector("span").textContent = text;
  if (share == null) box.querySelector("progress").removeAttribute("value");
  else box.querySelector("progress").value = share;
}

export async function work(path, body) {
  let isDone = false;
  const polling = setInterval(async () => {
    const { text, share } = await ask("progress");
    if (!isDone) showProgress(text ?? say("working"), share);
  }, POLL_MS);
  const reply = await ask(path, body);
  isDone = true;
  clearInterval(polling);
  byId("progress").hidden = true;
  return reply;
}

// Unlike fetch, XMLHttpRequest tells how much it has sent.
function uploadOne(drop, file) {
  return new Promise((resolve) => {
    uploading = new XMLHttpRequest();
    uploading.open("PUT", `drops/${drop}?${new URLSearchParams({ name: file.name, lang: setup.lang })}`);
    uploading.responseType = "json";
    const text = say("uploading", { name: file.name });
    uploading.upload.onprogress = ({ loaded, total }) => showProgress(text, loaded / total || 0);
    uploading.onabort = () => resolve({ cancelled: true });
    uploading.onloadend = ({ target }) => resolve(target.response ?? { error: say("unreachable") });
    uploading.send(file);
  });
}

// Gives the server's description of the files. `start` may name an earlier drop to add them to.
export async function upload(files, start = {}) {
  if (files.reduce((sum, file) => sum + file.size, 0) > setup.limit) return { error: say("too_large") };
  let reply = await ask("drops", start);
  for (const file of files) {
    if (reply.drop) reply = await uploadOne(reply.drop, file);
  }
  uploading = null;
  byId("progress").hidden = true;
  return reply;
}

export async function cancel() {
  if (uploading) uploading.abort();
  else await ask("cancel", {});
}
