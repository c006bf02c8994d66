// A group: its rows, each with its reasons and a way out; and the pairs on which it hangs.

/** The rows in `found` come right after the representative, and then the least sure. */
function groupView(group, firstRows, found = new Set()) {
  const { representative, members, weakest = [], nearest } = group;
  const rank = (row) => (row === representative ? -3 : found.has(row) ? -2 : weakest.includes(row) ? -1 : row.score);
  const ordered = [...members].sort((one, other) => rank(one) - rank(other));
  const head = make("tr", "",
    make("td"), comparedLines.map(({ name }) => make("th", "", asText(name))), make("th", "number", "Score"), make("td"),
  );
  const body = make("tbody");
  const table = make("table", "members stacked", make("thead", "", head), body);
  // It is updated before its rows, which read it.
  live(table, () => (group.leaving = leaversOf(group)));
  const more = paged(body, ordered, (row) => memberRow(row, weakest.includes(row)), "row", firstRows);
  const element = make("div", "group", make("div", "wide", table), more);
  if (weakest.length) element.append(make("h4", "", "Where it would come apart first"), question(weakest));
  if (nearest) element.append(folded(["The nearest row outside it: ", outline(nearest[1])], () => question(nearest)));
  return element;
}

function leaversOf(group) {
  const isInside = ({ ids }) => rowsNamed(ids).every((row) => row.group === group);
  return new Set(exclusions().filter(isInside).map(({ ids }) => ids[0]));
}

function memberRow(row, isWeakest) {
  const { group } = row;
  const cells = comparedLines.map((line) => make("td", "", asText(textOf(row, line), "long")));
  const why = button("Why", () => {
    why.ariaExpanded = why.ariaExpanded !== "true";
    if (why.ariaExpanded === "false") return element.nextSibling.remove();
    const cell = make("td", "", question([group.representative, row]));
    element.after(make("tr", "reasons", Object.assign(cell, { colSpan: element.cells.length })));
  }, "link");
  const leave = button("Does not belong", () =>
    changeAnswers(() => (group.leaving.has(row.id) ? readmit(row.id) : exclude(row.id, idsOf(group.members)))),
  );
  const role = row === group.representative ? make("span", "badge", "representative") : why;
  const element = make("tr", isWeakest ? "weakest" : "",
    Object.assign(make("th", "", asText(row.id)), { scope: "row" }),
    cells,
    make("td", "number", row.score?.toFixed(3)),
    make("td", "actions", group.members.length > 1 && [role, leave]),
  );
  return live(shorten(element), () => {
    const isLeaving = group.leaving.has(row.id);
    element.classList.toggle("leaving", isLeaving);
    leave.ariaPressed = isLeaving;
    leave.disabled = !isLeaving && group.leaving.size === group.members.length - 1;
  });
}

const groupTitle = ({ name, members }) => ["Group ", asText(name), " ", make("span", "quiet", counted(members.length, "row"))];

for (const [{ group }] of data.groups.weakest.slice(0, data.groups.doubt).map(rowsAt)) {
  byId("doubtful-groups").append(make("div", "card", make("h3", "", groupTitle(group)), groupView(group, 12)));
}
