// The answers: those that the run was given, and over them those that this browser keeps.
//
// An answer has the `ids` of two rows, and `same`: yes, no, unsure, or null if it was taken back. One that was
// given on a page also has what the last download `saved` for its pair, the `round` in which it was given, and
// `checks` of its rows' cells. One that `isExclusion` takes its first row out of a group, and replaced `before`.

// The 2 is the version of what is stored. The digest is of the tables, so any run on them finds its answers.
const STORES = "whirl-answers-2-", STORE = STORES + data.digest;
// Version 1 had a list of [left, right, same] for each page, under a digest of that page.
const FIRST_STORES = /^whirl-answers-[0-9a-f]{64}$/;

const keyOf = (ids) => JSON.stringify(isOneTable ? [...ids].sort() : ids);
const byPair = (list) => new Map(list.map((answer) => [keyOf(answer.ids), answer]));
const idsOf = (rows) => rows.map(({ id }) => id);
const hashOf = (value) => [...JSON.stringify(value)].reduce((sum, char) => (31 * sum + char.codePointAt(0)) | 0, 0);
const keptCells = (row) => sides[row.side].kept.map((at) => row.cells[at] ?? "");
const checkOf = (row) => (row.check ??= hashOf(keptCells(row)));

const used = byPair(data.answers.map(([positions, same]) => ({ ids: idsOf(rowsAt(positions)), same, saved: same })));
const round = hashOf([...used.values()]);
let given = new Map();
let answers = new Map(used);
let isStored = true;

/** A browser may refuse storage. The answers then last as long as the page is open. */
function withStorage(action) {
  try {
    if (isStored) action();
  } catch {
    isStored = false;
  }
}

/** What was downloaded in another round yields to the run's file, which may have been edited since. */
function loadAnswers() {
  withStorage(() => (given = byPair(JSON.parse(localStorage.getItem(STORE)) ?? [])));
  answers = new Map(used);
  for (const [key, own] of given) {
    const filed = own.round === round ? undefined : used.get(key);
    if (filed?.same === own.same) answers.set(key, { ...own, saved: own.same });
    else if (!filed || own.same !== own.saved) answers.set(key, own);
  }
}

const answerTo = (ids) => answers.get(keyOf(ids));
const isPending = ({ same, saved }) => same !== saved;

/** Every change goes through here. The page may be open in another tab too, so it starts from what is stored. */
function changeAnswers(change) {
  loadAnswers();
  change();
  withStorage(() => localStorage.setItem(STORE, JSON.stringify([...given.values()])));
  loadAnswers();
  refresh();
}

function put(ids, same, more = {}) {
  const saved = answerTo(ids)?.saved ?? null;
  const answer = { ...more, ids, same, saved, round, checks: rowsNamed(ids).map(checkOf) };
  for (const known of [given, answers]) known.set(keyOf(ids), answer);
}

/** Anything but a no takes the row back as a whole, or its other answers would break the group up. */
function answerPair(ids, same) {
  const standing = answerTo(ids);
  if (standing?.same === same) return;
  if (standing?.isExclusion) readmit(standing.ids[0]);
  put(ids, same);
}

const exclusions = () => [...answers.values()].filter(({ isExclusion }) => isExclusion);
const putExclusion = (ids) => put(ids, "no", { isExclusion: true, before: answerTo(ids)?.same ?? null });

/**
 * One no only keeps two rows apart, and either of them might leave. So the row gets a no with each that stays.
 * Nothing is said of two rows that both leave.
 */
function exclude(id, members) {
  for (const other of members.filter((other) => other !== id)) {
    const standing = answerTo([id, other]);
    if (standing?.isExclusion) put(standing.ids, standing.before);
    else putExclusion([id, other]);
  }
}

function readmit(id) {
  const own = exclusions().filter(({ ids }) => ids[0] === id);
  const staying = new Set(own.map(({ ids }) => ids[1]));
  for (const { ids, before } of own) put(ids, before);
  const leaving = new Set(exclusions().filter(({ ids }) => staying.has(ids[1])).map(({ ids }) => ids[0]));
  for (const other of leaving) if (!answerTo([other, id])?.isExclusion) putExclusion([other, id]);
}

/** Lists of answers that pages about other tables, or of version 1, have stored, and that could be about these. */
function strayAnswers() {
  const isNew = ({ ids, same }) => !given.has(keyOf(ids)) && same !== (answerTo(ids)?.same ?? null);
  const fits = ({ ids }) => ids.every((id, side) => id !== undefined && (!data.isWhole || sides[side].byId.has(id)));
  const lists = [];
  withStorage(() => {
    for (const [name, text] of Object.entries(localStorage)) {
      if (FIRST_STORES.test(name)) lists.push(JSON.parse(text).map(([left, right, same]) => ({ ids: [left, right], same })));
      else if (name.startsWith(STORES) && name !== STORE) lists.push(JSON.parse(text).filter(isPending).map(followed));
    }
  });
  return lists.map((list) => [...byPair(list).values()].filter(fits).filter(isNew)).filter((list) => list.length);
}

/** Where ids may be row numbers, an answer goes to the rows that have its rows' cells now. */
function followed(answer) {
  const ids = rowsNamed(answer.ids).map((row, side) => {
    if (checkOf(row) === answer.checks[side]) return row.id;
    sides[side].byCheck ??= new Map(sides[side].rows.map((each) => [checkOf(each), each.id]));
    return sides[side].byCheck.get(answer.checks[side]);
  });
  return { ...answer, ids: ids[0] === ids[1] && isOneTable ? [undefined, undefined] : ids };
}

/** A spreadsheet runs a cell that begins like a formula. `--answers` takes the apostrophe off again. */
const asCell = (text) => `"${text.replace(/^'*(\s*[=+\-@]|[\t\r])/, "'$&").replaceAll('"', '""')}"`;

/** Where ids may be row numbers, an answer keeps its rows' cells, by which they are found again. */
function download() {
  const names = ["left", "right"].flatMap((title, side) => sides[side].kept.map((at) => `${title}.${sides[side].names[at]}`));
  const rows = [["left_id", "right_id", "same", ...names]];
  for (const { ids, same } of answers.values()) {
    if (same) rows.push([...ids, same, ...rowsNamed(ids).flatMap(keptCells)]);
  }
  const text = rows.map((cells) => `${cells.map(asCell).join(",")}\n`).join("");
  const link = document.createElement("a");
  // Without the byte order mark, Excel would not read it as UTF-8.
  link.href = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" }));
  link.download = "answers.csv";
  link.click();
  for (const answer of given.values()) answer.saved = answer.same;
}

loadAnswers();
byId("download").addEventListener("click", () => changeAnswers(download));
addEventListener("storage", () => {
  loadAnswers();
  refresh();
});
