function showCoverage() {
  const point = data.find(({ coverage }) => coverage >= byId("share").valueAsNumber / 100);
  // Rounded down, so that the rows at the cut still reach it.
  const asLeast = (value) => (Math.floor(1e4 * value) / 1e4).toFixed(4);
  showFigures(point, { coverage: asShare, rows: asCount, accuracy: asShare, least: asLeast });
  moveCut(point.coverage);
}

/** Keeps the rows that have the label which was typed; or, if it is none, those with a label that holds it. */
function filterRows() {
  const typed = byId("filter").value;
  const isWhole = all("button.label").some((label) => label.textContent === typed);
  const fits = ({ textContent, classList }) =>
    isWhole && !classList.contains("several") ? textContent === typed : textContent.toLowerCase().includes(typed.toLowerCase());
  for (const row of all("tr:has(.label)")) row.hidden = !all(".label", row).some(fits);
}

function sortBy(heading) {
  const table = heading.closest("table");
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of all("th", table)) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const compare = (one, other) =>
    "value" in one.dataset ? one.dataset.value - other.dataset.value : one.textContent.localeCompare(other.textContent);
  const rows = all("tbody tr", table);
  rows.sort((one, other) => sign * compare(one.cells[heading.cellIndex], other.cells[heading.cellIndex]));
  table.tBodies[0].append(...rows);
}

byId("share").addEventListener("input", showCoverage);
byId("filter").addEventListener("input", filterRows);
for (const button of all("button.sort")) button.addEventListener("click", () => sortBy(button.parentElement));
for (const button of all("button.label")) {
  button.addEventListener("click", () => {
    byId("filter").value = byId("filter").value === button.textContent ? "" : button.textContent;
    filterRows();
  });
}

all("#confusions li, #mislabeled tbody tr").forEach(shorten);
showCoverage();
