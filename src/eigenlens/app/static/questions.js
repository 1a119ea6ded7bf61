// Open questions and errors, each with its answers as buttons.
import { goToControl } from "./controls.js";
import { byId, declared, element, say } from "./page.js";

const LONGEST_BUTTON = 70;

// As the sentence above the button has it.
function optionText([name, value]) {
  const option = declared(name).flag;
  if (value === null) return say("drop_option", { option });
  if (typeof value === "boolean") return value ? option : option.replace("--", "--no-");
  return `${option} ${value}`;
}

function button({ values, asks }, extend) {
  if (asks) return element("button", { onclick: () => goToControl(asks) }, say("set_option", { option: declared(asks).flag }));
  const text = Object.entries(values).map(optionText).join(" ");
  const shown = text.length > LONGEST_BUTTON ? `${text.slice(0, LONGEST_BUTTON)}…` : text;
  return element("button", { title: text, onclick: () => extend(values) }, shown);
}

function fill(id, title, questions, extend) {
  const blocks = questions.flatMap(({ message, answers = [] }) => [
    element("p", {}, message),
    element("div", { className: "answers" }, ...answers.map((answer) => button(answer, extend))),
  ]);
  byId(id).hidden = !questions.length;
  byId(id).replaceChildren(element("h2", {}, say(title)), ...blocks);
}

export function showError({ error, answers }, extend) {
  fill("error", "failed", error ? [{ message: error, answers }] : [], extend);
  if (error) byId("error").scrollIntoView({ block: "nearest" });
}

export function showQuestions({ reply, extend }) {
  fill("questions", "questions", reply.questions ?? [], extend);
  showError(reply, extend);
}
