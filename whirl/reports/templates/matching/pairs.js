// A question: two rows side by side, the evidence, and the buttons that answer it.

const REPLIES = { yes: "Yes", no: "No", unsure: "Unsure" };
// Where one of the first two holds, the bits mean nothing.
const REMARKS = {
  hasBlank: "One row is blank in every compared column.",
  isCopy: "These are copies of one record.",
  isOutdone: "Another pair took its place, at any threshold.",
  isUnseen: "The matcher did not compare these two. The bits are its estimate for them alone.",
};

/** The page has no evidence for an answered pair that this run did not pick. */
function question(rows) {
  const pair = pairOf(...rows);
  const flags = Object.keys(REMARKS).filter((flag) => pair && data.pairs.flags[flag][pair.at]);
  const hasBits = pair && !flags.includes("hasBlank") && !flags.includes("isCopy");
  const [badge, status] = [make("span", "badge"), make("span", "status")];
  const buttons = Object.entries(REPLIES).map(([same, label]) => {
    const reply = button(label, () => (reply.ariaPressed === "true" ? takeBack() : answerAndAdvance(element, same)));
    return Object.assign(reply, { value: same });
  });
  const takeBack = () => changeAnswers(() => answerPair(element.ids, null));
  const verdict = make("div", "verdict",
    pair && [make("strong", "probability", pair.score.toFixed(3)), badge],
    status,
    make("span", "replies", make("span", "quiet", "The same?"), buttons),
  );
  const remarks = [
    REMARKS[flags[0]],
    rows.some(({ cells }) => !cells.length) && "This page does not hold the cells of both rows.",
  ];
  const element = make("div", "question", verdict, evidence(rows, hasBits ? pair.at : null));
  element.append(...remarks.filter(Boolean).map((remark) => make("p", "quiet", remark)));
  Object.assign(element, { ids: idsOf(rows), tabIndex: -1, role: "group", ariaLabel: printable(idsOf(rows).join(" and ")) });
  return live(element, () => {
    const answer = answerTo(element.ids);
    const isMatched = pair?.score > 0 && pair.score >= threshold() && !flags.includes("isOutdone");
    element.classList.toggle("matched", isMatched);
    badge.textContent = isMatched ? "matched" : "not matched";
    showStatus(status, answer ? [answer] : []);
    for (const reply of buttons) reply.ariaPressed = answer?.same === reply.value;
  });
}

/** Of some answers that were given together. */
function showStatus(element, some) {
  const isUsed = ({ ids, same }) => used.get(keyOf(ids))?.same === same;
  const isNew = some.some(isPending);
  const standing = some.filter(({ same }) => same);
  element.classList.toggle("pending", isNew);
  if (isNew || !standing.length) element.textContent = isNew ? "not downloaded" : "";
  else element.textContent = standing.every(isUsed) ? "given to this run" : "downloaded";
}

function bitsCells(bits) {
  if (bits === null) return [make("td", "number"), make("td", "leaning")];
  return [make("td", "number", `${bits < 0 ? "" : "+"}${bits.toFixed(1)}`), make("td", "leaning", lean(bits))];
}

/** `at` is the place of the pair's bits, or null. */
function evidence(rows, at) {
  const body = lines.map((line, place) => {
    const texts = rows.map((row) => textOf(row, line));
    const marks = differences(texts);
    const isEvidence = at !== null && line.levels.length > 0;
    const level = isEvidence ? line.levels[data.pairs.levels[place][at]] : at !== null && "not compared";
    return shorten(make("tr", "",
      Object.assign(make("th", "", asText(line.name)), { scope: "row" }),
      texts.map((text, side) => make("td", `side-${side}`, marked(text, marks[side]))),
      make("td", "level quiet", level),
      bitsCells((isEvidence && data.pairs.bits[place][at]) || null),
    ));
  });
  for (const [name, bits] of at === null ? [] : Object.entries(data.pairs.terms)) {
    body.push(make("tr", "term", Object.assign(make("th", "", name), { colSpan: 4, scope: "row" }), bitsCells(bits[at])));
  }
  const head = make("tr", "",
    make("td", "name"),
    rows.map(({ id }, side) => make("th", `side-${side}`, asText(id))),
    make("th", "level", at !== null && "Agreement"),
    make("th", "number", at !== null && "Bits"),
    make("td", "leaning"),
  );
  return make("table", "evidence", make("thead", "", head), make("tbody", "", body));
}

byId("doubtful-pairs").append(...data.doubtful.map((positions) => make("div", "card", question(rowsAt(positions)))));
