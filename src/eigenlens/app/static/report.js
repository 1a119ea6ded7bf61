// The report in its frame, and the buttons that select its samples.
import { watchForDrops } from "./dropping.js";
import { byId, element, say } from "./page.js";
import { Selection } from "./selection.js";

const SCORES = "figure:has([name=x])";
const LISTED_IDS = 20;
const chosenViews = new Map(); // the text of what was picked in each of the score chart's menus
let selection = null;
let isSampled = false;
let isCurrent = true; // whether the report's samples are those of the data in hand

function showToolbar() {
  const active = isCurrent ? selection : null;
  const ids = [...(active?.ids ?? [])];
  const hint = active?.isBoxing ? [say("select_hint"), isSampled ? say("select_sampled") : ""].join(" ") : "";
  byId("select").hidden = !active;
  byId("select").ariaPressed = Boolean(active?.isBoxing);
  byId("leave-out").hidden = byId("clear").hidden = !ids.length;
  byId("leave-out").textContent = say("leave_out", { count: ids.length });
  byId("selected").textContent = ids.slice(0, LISTED_IDS).join(", ") || hint;
}

// The new report loads behind the old one, and takes over at the same place.
export function showReport(reply, keepsPlace) {
  byId("report").hidden = false;
  byId("frames").querySelector(".loading")?.remove();
  const old = byId("frames").firstElementChild;
  const frame = element("iframe", { className: "loading", title: say("report"), src: reply.report });
  frame.onload = () => {
    const page = frame.contentDocument;
    const box = page.querySelector(`${SCORES} .chart`);
    if (old && keepsPlace) takePlace(old.contentDocument, page);
    if (!keepsPlace) chosenViews.clear();
    whenDrawn(page, () => keepViews(page));
    const wasBoxing = keepsPlace && Boolean(selection?.isBoxing);
    selection = box && Object.assign(new Selection(box, reply.shortened, showToolbar), { isBoxing: wasBoxing });
    isSampled = reply.is_sampled;
    old?.remove();
    frame.className = "";
    watchForDrops(page);
    showToolbar();
  };
  byId("frames").append(frame);
}

// Charts get their heights only as they are drawn, so until then each borrows that of the one it replaces.
function takePlace(oldPage, page) {
  const oldCharts = oldPage.querySelectorAll(".chart");
  page.querySelectorAll(".chart").forEach((chart, at) => {
    if (!chart.view && oldCharts[at]) chart.style.minHeight = `${oldCharts[at].offsetHeight}px`;
  });
  page.defaultView.scrollTo(0, oldPage.defaultView.scrollY);
}

function whenDrawn({ body }, act) {
  if ("ready" in body.dataset) act();
  else new MutationObserver(act).observe(body, { attributeFilter: ["data-ready"] });
}

// A refit is seen on the axes and in the colours that the reader had chosen, where it still has them.
function keepViews(page) {
  for (const menu of page.querySelectorAll(`${SCORES} select`)) {
    const at = [...menu.options].findIndex(({ text }) => text === chosenViews.get(menu.name));
    if (at >= 0 && at !== menu.selectedIndex) {
      menu.selectedIndex = at;
      menu.dispatchEvent(new Event("input"));
    }
    menu.addEventListener("input", () => chosenViews.set(menu.name, menu.selectedOptions[0].text));
  }
}

// `name` is that of the report's data, if the latest choices gave no report of their own.
export function markEarlier(name, isSameData) {
  isCurrent = isSameData;
  byId("earlier").hidden = !name;
  if (name) byId("earlier").textContent = say("earlier_report", { name });
  showToolbar();
}

export function wireToolbar(leaveOut) {
  byId("select").onclick = () => {
    selection.isBoxing = !selection.isBoxing;
    if (selection.isBoxing) selection.box.scrollIntoView({ block: "nearest" });
    showToolbar();
  };
  byId("clear").onclick = () => {
    selection.ids.clear();
    showToolbar();
  };
  byId("leave-out").onclick = () => leaveOut([...selection.ids]);
}
