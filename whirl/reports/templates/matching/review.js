// The list of all the answers, and their count beside the download.

/** Lists of answers: one for each row that does not belong, and one for each other answer. */
function decisionsIn(some) {
  const decisions = new Map();
  for (const answer of some.filter((answer) => answer.same || isPending(answer))) {
    const key = answer.isExclusion ? JSON.stringify(answer.ids[0]) : keyOf(answer.ids);
    if (!decisions.has(key)) decisions.set(key, []);
    decisions.get(key).push(answer);
  }
  return [...decisions.values()];
}

/** `now` gives what has become of its answers. */
function decisionView(decision, now) {
  const [{ ids, isExclusion }] = decision;
  const [word, status, rows] = [make("strong"), make("span", "status"), rowsNamed(ids)];
  const summary = isExclusion
    ? [word, " ", status, outline(rows[0]), make("span", "outline quiet", `A no with ${counted(decision.length, "row")}`)]
    : [word, " ", status, ...rows.map(outline)];
  function questions() {
    const list = make("div");
    const undo = isExclusion && button("Take back", () => changeAnswers(() => readmit(ids[0])));
    return make("div", "", undo, list, paged(list, decision, ({ ids }) => question(rowsNamed(ids)), "pair", 1));
  }
  return live(folded(summary, questions, "card"), () => {
    const [first] = now();
    word.textContent = first.isExclusion ? "Does not belong" : (REPLIES[first.same] ?? "Taken back");
    showStatus(status, now().filter((answer) => "saved" in answer));
  });
}

function strayView(stray) {
  function adopt(pressed) {
    pressed.blur();
    changeAnswers(() => {
      for (const { ids, same, isExclusion } of stray.filter(({ ids }) => !given.has(keyOf(ids)))) {
        if (isExclusion) putExclusion(ids);
        else put(ids, same);
      }
    });
  }
  function draw() {
    const list = make("div");
    const view = (decision) => decisionView(decision, () => decision.map(({ saved, ...answer }) => answer));
    return make("div", "",
      make("p", "quiet", "It may have been about other rows with the same ids, so read them first."),
      make("p", "", button("Use them here", adopt)),
      list, paged(list, decisionsIn(stray), view, "answer"),
    );
  }
  return folded(`This browser also keeps ${counted(stray.length, "answer")} from another report`, draw, "card stray");
}

let listed = [];

live(byId("answers"), () => {
  const every = [...answers.values()];
  const [standing, pending] = [every.filter(({ same }) => same).length, every.filter(isPending).length];
  const strays = strayAnswers();
  byId("answered").textContent = [
    counted(standing, "answer"),
    pending && `${asCount(pending)} not downloaded`,
    strays.length && `${asCount(strays.flat().length)} more from another report`,
  ].filter(Boolean).join(", ");
  byId("answered").classList.toggle("pending", pending > 0);
  byId("unstored").hidden = isStored;
  byId("download").disabled = !standing && !pending;

  // The list stays as it is while somebody works in it, and when only the threshold has moved.
  if (listed === answers || byId("answers").contains(document.activeElement)) return;
  listed = answers;
  const decisions = decisionsIn([...every.filter(isPending).reverse(), ...every.filter((answer) => !isPending(answer))]);
  const view = (decision) => decisionView(decision, () => decision.map(({ ids }) => answerTo(ids)));
  const list = make("div");
  byId("decisions").replaceChildren(list, paged(list, decisions, view, "answer"));
  byId("strays").replaceChildren(...strays.map(strayView));
});
