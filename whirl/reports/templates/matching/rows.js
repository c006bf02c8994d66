// The rows, pairs and groups that the page holds.

const isOneTable = data.tables.length === 1;
const counted = (count, noun) => `${asCount(count)} ${noun}${count === 1 ? "" : "s"}`;

/** Each row has its `id` and `cells`, the `pairs` that it is in, and its `group` if the page holds that. */
const tables = data.tables.map(({ positions, ids, columns, ...table }, side) => {
  const rows = ids.map((id, at) => ({ id, side, cells: columns.map((cells) => cells[at] ?? ""), pairs: [] }));
  const byPosition = new Map(rows.map((row, at) => [positions[at], row]));
  return { ...table, rows, byPosition, byId: new Map(rows.map((row) => [row.id, row])) };
});
const sides = [tables[0], tables.at(-1)];
const rowsAt = (positions) => positions.map((position, side) => sides[side].byPosition.get(position));

/** A stored answer may be about a row that the page does not hold. */
const rowsNamed = (ids) => ids.map((id, side) => sides[side].byId.get(id) ?? { id, side, cells: [], pairs: [] });

/** `at` is the pair's place in the columns of `data.pairs`. */
data.pairs.rows.forEach((positions, at) => {
  const pair = { rows: rowsAt(positions), at, score: data.pairs.scores[at] };
  for (const row of pair.rows) row.pairs.push(pair);
});

function pairOf(one, other) {
  const [fewer] = [one.pairs, other.pairs].sort((a, b) => a.length - b.length);
  return fewer.find(({ rows }) => rows.includes(one) && rows.includes(other));
}

data.groups.members.forEach((positions, at) => {
  const [representative, row] = rowsAt(positions);
  row.group = representative.group ??= { name: data.groups.names[at], representative, members: [] };
  row.score = data.groups.scores[at];
  row.group.members.push(row);
});
for (const role of ["weakest", "nearest"]) {
  for (const rows of data.groups[role].map(rowsAt)) rows[0].group[role] = rows;
}

const lines = data.lines.map((line) => {
  const names = line.columns.map((columns, side) => columns.map((at) => sides[side].names[at]).join(" + "));
  return { ...line, name: [...new Set(names.filter(Boolean))].join(" / ") };
});
const comparedLines = lines.filter(({ levels }) => levels.length);
const textOf = (row, line) => line.columns[row.side].map((at) => row.cells[at]).filter(Boolean).join(" ");

/** Some control characters would turn the rest of a line around, so all are spelled out as Python does. */
function printable(text) {
  return text.replace(/[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu, (char) => {
    const code = char.charCodeAt(0).toString(16).padStart(2, "0");
    return { "\t": "\\t", "\n": "\\n", "\r": "\\r" }[char] ?? `\\${code.length > 2 ? "u" : "x"}${code}`;
  });
}

/** A cell that is written from right to left must not reorder its neighbours. */
const asText = (text, className = "") => make("bdi", className, printable(text));

/** One line: the row's id, and the start of its cells. */
function outline(row) {
  const cells = lines.map((line) => textOf(row, line)).filter(Boolean).join(" · ");
  return make("span", "outline", asText(row.id, "quiet"), " ", asText(cells.slice(0, LONGEST_TEXT)));
}

/** An element that shows the answers or the threshold is updated whenever they change. */
function live(element, update) {
  element.classList.add("live");
  element.update = update;
  update();
  return element;
}

function refresh() {
  for (const element of all(".live")) element.update();
}

/** Draws the `first` items into the list, and gives a button that adds more. */
function paged(list, items, draw, noun, first = 50) {
  let shown = 0;
  const more = button("", () => add(500), "more");
  function add(count) {
    list.append(...items.slice(shown, shown + count).map(draw));
    shown += count;
    more.hidden = shown >= items.length;
    more.textContent = `Show ${counted(Math.min(items.length - shown, 500), `more ${noun}`)}`;
  }
  add(first);
  return more;
}

/** Its content is drawn when it is first opened. */
function folded(summary, draw, className = "") {
  const element = make("details", className, make("summary", "", summary));
  element.addEventListener("toggle", () => element.append(draw()), { once: true });
  return element;
}
