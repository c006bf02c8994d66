// Looks rows up by their ids and words, and lists their groups; or, where they have none, their pairs.

const foldedText = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

/** Those that hold every typed word. Any with just that id, or in the group that is named, come first. */
function rowsFound(typed) {
  const words = foldedText(typed).split(/\s+/);
  const groupName = typed.match(/^group\s+(.+)/i)?.[1];
  const isNamed = (row) => row.id === typed || (groupName !== undefined && row.group?.name === groupName);
  const holdsWords = (row) => {
    row.searched ??= foldedText([row.id, ...row.cells].join(" "));
    return words.every((word) => row.searched.includes(word));
  };
  const rows = tables.flatMap((table) => table.rows);
  return new Set([...rows.filter(isNamed), ...rows.filter(holdsWords)]);
}

function pairsView(row) {
  const others = [...row.pairs].sort((one, other) => other.score - one.score).map(({ rows }) => rows);
  const list = make("div");
  if (others.length) return make("div", "", list, paged(list, others, question, "pair", 10));
  const cells = lines.filter((line) => textOf(row, line)).map((line) =>
    shorten(make("tr", "", make("th", "", asText(line.name)), make("td", "", asText(textOf(row, line), "long")))),
  );
  const remark = row.side ? "It is no left row's likeliest partner." : "No row is a likely partner for it.";
  return make("div", "", make("table", "stacked", make("tbody", "", cells)), make("p", "quiet", remark));
}

function showSearch() {
  const typed = byId("search").value.trim();
  const found = typed ? rowsFound(typed) : new Set();
  // The first row that is found stands for its group.
  const firsts = new Map();
  for (const row of found) if (!firsts.has(row.group ?? row)) firsts.set(row.group ?? row, row);
  function draw(row, place) {
    const title = row.group ? groupTitle(row.group) : asText(sides[row.side].title);
    const view = () => (row.group ? groupView(row.group, 200, found) : pairsView(row));
    const element = folded([make("strong", "", title), outline(row)], view, "card");
    return Object.assign(element, { open: firsts.size === 1 || (!place && row.id === typed) });
  }
  const groups = found.size && isOneTable && data.isWhole ? ` in ${counted(firsts.size, "group")}` : "";
  byId("hits").textContent = typed && `${counted(found.size, "row")}${groups}`;
  const list = make("div");
  byId("results").replaceChildren(list, paged(list, [...firsts.values()], draw, "result", 30));
}

byId("search").addEventListener("input", showSearch);
