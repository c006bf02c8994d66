// Answering by key and by mouse. Neither may answer a pair that nobody has read.

const KEYS = { y: "yes", n: "no", u: "unsure" }, MOVES = { j: 1, k: -1 };

const openQuestions = (within) => all(".question", within).filter((element) => !element.closest("details:not([open])"));

/** Half of it shows, or it fills half of the window. */
function isInView(element) {
  const { top, bottom, height } = element.getBoundingClientRect();
  const ceiling = document.querySelector("nav").getBoundingClientRect().bottom;
  const shown = Math.min(bottom, innerHeight) - Math.max(top, ceiling);
  return shown > 0 && 2 * shown >= Math.min(height, innerHeight - ceiling);
}

function goTo(element) {
  element?.focus({ preventScroll: true });
  element?.scrollIntoView({ block: element.offsetHeight > 0.8 * innerHeight ? "start" : "nearest" });
}

function neighbour(element, step) {
  const queue = openQuestions(element.closest(".queue"));
  return queue[queue.indexOf(element) + step];
}

/** After the last pair, none has the focus, so that a further key does not change its answer. */
function answerAndAdvance(element, same) {
  const next = neighbour(element, 1);
  changeAnswers(() => answerPair(element.ids, same));
  if (next) goTo(next);
  else document.activeElement.blur();
}

function onKey(event) {
  const key = event.key.toLowerCase();
  if (event.ctrlKey || event.metaKey || event.altKey || event.target === byId("search")) return;
  if (event.repeat && !(key in MOVES)) return;
  if (key === "d") byId("download").click();
  if (key === "/") {
    event.preventDefault();
    byId("search").focus();
  }
  if (!(key in KEYS || key in MOVES)) return;
  const current = document.activeElement.closest(".question");
  if (!current || !isInView(current)) {
    const unanswered = openQuestions(byId("doubts")).find(({ ids }) => !answerTo(ids)?.same);
    goTo(openQuestions(document).find(isInView) ?? unanswered);
  } else if (key in KEYS) answerAndAdvance(current, KEYS[key]);
  else goTo(neighbour(current, MOVES[key]));
}

/** A double click on a button is one click. Its second would undo the first, or land on the next pair. */
let beganOnButton = false;
function dropSecondClick(event) {
  if (event.detail <= 1) beganOnButton = event.target.closest("button") !== null;
  else if (beganOnButton) {
    event.preventDefault();
    event.stopPropagation();
  }
}

addEventListener("keydown", onKey);
for (const type of ["mousedown", "click"]) addEventListener(type, dropSecondClick, { capture: true });
