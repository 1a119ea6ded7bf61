// The page's state: what the user has chosen, what came of it, and the way back.
import { showControls } from "./controls.js";
import { watchForDrops } from "./dropping.js";
import { changed, extended } from "./options.js";
import { adopt, byId, say, setup } from "./page.js";
import { showPreview } from "./preview.js";
import { showError, showQuestions } from "./questions.js";
import { markEarlier, showReport, wireToolbar } from "./report.js";
import { ask, cancel, upload, work } from "./server.js";

const SAVED = location.pathname; // a new start has a new token, and so forgets
const WORTH_CANCELLING_MS = 1500; // a cancelled worker takes about this long to start again

// Choices are { drop, files, data, options }.
let history = []; // the choices that Undo goes back through, ending with those on show
let wanted = null; // the latest ones, which may still be in work
let reply = {}; // to those on show
let result = null; // the latest { choices, reply } that gave a report
let queue = Promise.resolve();
let waiting = 0;
let startedAt = null;

// One task runs at a time. Work that a new choice has made pointless is not waited for.
function enqueue(task, { supersedes = true } = {}) {
  const isLong = startedAt !== null && performance.now() - startedAt > WORTH_CANCELLING_MS;
  const cancelling = supersedes && isLong && cancel();
  waiting += 1;
  document.body.ariaBusy = true;
  queue = queue.then(async () => {
    await cancelling;
    startedAt = performance.now();
    await task().catch(console.error);
    startedAt = null;
    waiting -= 1;
    document.body.ariaBusy = waiting > 0;
  });
}

async function analyse(choices, earlier) {
  if (choices !== wanted) return;
  const answer = await work("analysis", choices);
  if (choices !== wanted) return;
  if (answer.cancelled) {
    wanted = history.at(-1) ?? null;
    return show();
  }
  const isSameData = (other) => other?.drop === choices.drop && other.data === choices.data;
  // Options that are refused before the file is opened leave its rows as they were.
  const { table, sheets, labels } = reply;
  reply = answer.error && !answer.table && isSameData(history.at(-1)) ? { ...answer, table, sheets, labels } : answer;
  history = [...earlier, choices];
  if (reply.report) {
    showReport(reply, isSameData(result?.choices));
    result = { choices, reply };
  }
  sessionStorage.setItem(SAVED, JSON.stringify({ history, lang: setup.lang }));
  show();
}

function choose(choices, earlier) {
  wanted = choices;
  enqueue(() => analyse(choices, earlier ?? history));
}

const change = (values) => choose({ ...wanted, options: changed(wanted.options, values) });
const extend = (values) => choose({ ...wanted, options: extended(wanted.options, values) });
const firstChoices = ({ drop, files, data, sheet }) => ({ drop, files, data, options: sheet ? { samples: sheet } : {} });

function chooseData(data) {
  const sheet = wanted.options.samples === data ? wanted.data : wanted.options.samples;
  choose(firstChoices({ ...wanted, data, sheet }));
}

function open(request, choicesOf = firstChoices) {
  enqueue(async () => {
    const described = await request();
    if (!described.drop) return showError(described);
    wanted = choicesOf(described);
    await analyse(wanted, history);
  });
}

const openFiles = (files) => files.length && open(() => upload(files));

// For an option that takes a file, such as the sample sheet.
function addFile(option) {
  const picker = byId("extra-file");
  picker.onchange = () => {
    const [file] = picker.files;
    picker.value = "";
    const start = { like: wanted.drop, but_for: file.name === wanted.data ? null : file.name };
    const withFile = ({ drop, files }) => ({ ...wanted, drop, files, options: { ...wanted.options, [option]: file.name } });
    open(() => upload([file], start), withFile);
  };
  picker.click();
  show(); // the menu goes back to its value, in case no file is picked
}

function show() {
  const choices = history.at(-1);
  if (!choices) return;
  const focused = document.activeElement;
  const view = { choices, reply, change, extend, addFile, chooseData };
  document.body.classList.add("has-data");
  document.title = `${choices.data} – eigenlens`;
  byId("name").textContent = choices.data;
  byId("undo").disabled = history.length < 2;
  showPreview(view);
  showControls(view);
  if (focused.name) document.getElementsByName(focused.name)[0]?.focus({ preventScroll: true });
  showQuestions(view);
  if (!result) return;
  const isSameData = result.choices.drop === choices.drop && result.choices.data === choices.data;
  markEarlier(reply.report ? null : result.choices.data, isSameData);
  byId("results").hidden = false;
  for (const id of ["command", "python"]) byId(id).textContent = result.reply[id];
}

async function download() {
  const answer = await work("archives", result.choices);
  if (answer.archive) Object.assign(document.createElement("a"), { href: answer.archive, download: answer.name }).click();
  else if (answer.error) showError({ error: answer.error });
}

async function switchLanguage() {
  const described = await ask("setup", null, setup.lang === "zh" ? "en" : "zh");
  if (described.error) return showError(described);
  adopt(described);
  if (wanted) choose({ ...wanted }, wanted === history.at(-1) ? history.slice(0, -1) : history);
}

async function copy(button) {
  await navigator.clipboard.writeText(byId(button.dataset.copy).textContent);
  button.textContent = say("copied");
  setTimeout(() => (button.textContent = say("copy")), 1500);
}

function wire() {
  const onClick = (selector, act) => document.querySelectorAll(selector).forEach((node) => (node.onclick = () => act(node)));
  onClick("[data-do=choose]", () => byId("files").click());
  onClick("[data-do=example]", () => open(() => ask("drops", { example: true })));
  onClick("[data-copy]", copy);
  onClick("#undo", () => choose(history.at(-2), history.slice(0, -2)));
  onClick("#cancel", cancel);
  onClick("#language", switchLanguage);
  onClick("#download", () => enqueue(download, { supersedes: false }));
  byId("files").onchange = ({ target }) => {
    openFiles([...target.files]);
    target.value = ""; // so that the same file can be chosen again
  };
  document.addEventListener("files", ({ detail }) => openFiles(detail));
  watchForDrops(document);
  wireToolbar((ids) => extend({ exclude_rows: ids }));
}

const saved = JSON.parse(sessionStorage.getItem(SAVED));
adopt(await ask("setup", null, saved?.lang));
wire();
if (saved) choose(saved.history.at(-1), saved.history.slice(0, -1));
else if (setup.first) choose(firstChoices(setup.first));
else document.body.ariaBusy = false;
