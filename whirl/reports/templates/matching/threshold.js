// The slider, and the figures and bars above the pairs.

const threshold = () => byId("threshold").valueAsNumber;

live(byId("scores"), () => {
  showFigures(
    { chosen: threshold(), ...data.figures[Math.round(100 * threshold())] },
    {
      chosen: (value) => value.toFixed(2),
      pairs: asCount, merged: asCount, groups: asCount, matched: asCount, unmatched: asCount,
      precision: asShare, recall: asShare, f1: asShare,
    },
  );
  moveCut(threshold());
  all(".bin").forEach((bin, place, bins) => bin.classList.toggle("matched", (place + 0.5) / bins.length >= threshold()));
});
byId("threshold").addEventListener("input", refresh);

/** A bar to the right of the middle, or to the left for bits against. */
function lean(bits) {
  const bar = make("span", `bar lean ${bits > 0 ? "for" : "against"}`);
  bar.style.setProperty("--share", Math.min(Math.abs(bits) / 15, 1));
  return bar;
}

for (const cell of all("[data-bits]")) cell.append(lean(Number(cell.dataset.bits)));
