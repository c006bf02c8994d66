
const questions = all(".question").map((element, place) => {
  const [left, right, probability] = data.asked[place];
  return { element, left, right, probability };
});

// The threshold

function showThreshold() {
  const chosen = byId("threshold").valueAsNumber;
  showFigures(
    { chosen, ...data.figures[Math.round(100 * chosen)] },
    {
      chosen: (value) => value.toFixed(2),
      pairs: asCount, groups: asCount,
      precision: asShare, recall: asShare, f1: asShare,
    },
  );
  moveCut(chosen);
  all(".bin").forEach((bin, place, bins) => bin.classList.toggle("matched", (place + 0.5) / bins.length >= chosen));
  for (const { element, probability } of questions) {
    element.classList.toggle("matched", probability >= chosen);
    element.querySelector(".badge").textContent = probability >= chosen ? "matched" : "not matched";
  }
}

// The answers. Each is [left, right, same], where `same` is yes, no or unsure; or null, if it was taken back.

const STORE = `whirl-answers-${data.key}`;
const keyOf = (left, right) => JSON.stringify(data.isOneTable ? [left, right].sort() : [left, right]);
let given = [];
let isStored = true;

/** A browser may refuse storage. The answers then last as long as the page is open. */
function withStorage(action) {
  try {
    if (isStored) action();
  } catch {
    isStored = false;
  }
}

function loadAnswers() {
  withStorage(() => (given = JSON.parse(localStorage.getItem(STORE)) ?? []));
}

/** By pair. A later answer takes the place of an earlier one. */
function standingAnswers() {
  const latest = new Map([...data.earlier, ...given].map((answer) => [keyOf(...answer), answer]));
  return new Map([...latest].filter(([, [, , same]]) => same !== null));
}

function record({ left, right }, same) {
  loadAnswers(); // The page may be open in another tab too.
  given.push([left, right, same]);
  withStorage(() => localStorage.setItem(STORE, JSON.stringify(given)));
  showAnswers();
}

function showAnswers() {
  const answers = standingAnswers();
  for (const { element, left, right } of questions) {
    const same = answers.get(keyOf(left, right))?.[2];
    for (const button of all("button", element)) button.ariaPressed = same === button.value;
  }
  const warning = isStored ? "" : ". This browser will not keep them: download before you leave";
  byId("answered").textContent = `${asCount(answers.size)} answer${answers.size === 1 ? "" : "s"}${warning}`;
  byId("download").disabled = !answers.size;
}

/** A spreadsheet runs a cell that begins like a formula. `--answers` takes the apostrophe off again. */
const asCell = (text) => `"${(text ?? "").replace(/^'*[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"`;

/** Where ids may be row numbers, an answer keeps its rows' cells, by which they are found again. */
function download() {
  const [lefts, rights] = data.records.map(({ rows }) => new Map(rows.map(([id, ...cells]) => [id, cells])));
  const header = ["left_id", "right_id", "same", ...data.records.flatMap(({ names }) => names)];
  const rows = [...standingAnswers().values()].map(
    ([left, right, same]) => [left, right, same, ...(lefts.get(left) ?? []), ...(rights.get(right) ?? [])],
  );
  const lines = [header, ...rows].map((cells) => `${cells.map(asCell).join(",")}\n`);
  const link = document.createElement("a");
  // Without the byte order mark, Excel would not read it as UTF-8.
  link.href = URL.createObjectURL(new Blob(["\ufeff", ...lines], { type: "text/csv" }));
  link.download = "answers.csv";
  link.click();
}

// Mouse and keyboard

const MOVES = new Map([["j", 1], ["k", -1], ["y", 1], ["n", 1], ["u", 1]]);
const REPLIES = new Map([["y", "yes"], ["n", "no"], ["u", "unsure"]]);

function goTo(place) {
  questions[place]?.element.focus({ preventScroll: true });
  questions[place]?.element.closest(".card").scrollIntoView({ block: "nearest" });
}

function onKey(event) {
  const key = event.key.toLowerCase();
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  // A key that is held down must not answer pairs that nobody has read.
  if (event.repeat && key !== "j" && key !== "k") return;
  if (key === "d") byId("download").click();
  if (!MOVES.has(key)) return;
  const place = questions.findIndex(({ element }) => element.contains(document.activeElement));
  if (place < 0) {
    const answers = standingAnswers();
    goTo(Math.max(questions.findIndex(({ left, right }) => !answers.has(keyOf(left, right))), 0));
    return;
  }
  if (REPLIES.has(key)) record(questions[place], REPLIES.get(key));
  goTo(place + MOVES.get(key));
}

for (const question of questions) {
  for (const button of all("button", question.element)) {
    button.addEventListener("click", () => record(question, button.ariaPressed === "true" ? null : button.value));
  }
}
byId("threshold").addEventListener("input", showThreshold);
byId("download").addEventListener("click", download);
addEventListener("keydown", onKey);
addEventListener("storage", () => {
  loadAnswers();
  showAnswers();
});

loadAnswers();
showAnswers();
showThreshold();
