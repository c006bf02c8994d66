// Which parts of two texts differ. Case and the order of words are no difference.

// Chinese and Japanese put no spaces between words, so each character counts as one.
const WORD = /(?:(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}])[\p{L}\p{N}\p{M}])+|\S/gu;
// Any two texts share some short words.
const TELLING = /.{4}|\d|\p{sc=Han}/u;
// Among more words than this, some would pass for typos of each other by chance.
const FEW_WORDS = 12;
// Words that are less alike than this, or longer than that, are marked whole.
const MISSPELT = 0.6, LONGEST_WORD = 40;

/** Each letter stays one letter, though the small form of İ has two. */
function wordsOf(text) {
  return [...text.matchAll(WORD)].map(({ 0: word, index }) => ({
    start: index,
    end: index + word.length,
    plain: word.replaceAll("İ", "i").toLowerCase(),
    isWord: /[\p{L}\p{N}]/u.test(word),
  }));
}

/** For each text, its stretches to mark: `{start, end, tag}`, in order. Beside a blank nothing differs. */
function differences(texts) {
  const both = texts.map(wordsOf);
  if (both.some((words) => !words.length)) return [[], []];
  const bare = both.map((words) => words.filter(({ isWord }) => isWord));
  return bare.some((words) => words.length > FEW_WORDS) ? inLongTexts(bare) : inShortTexts(both);
}

/** Marks on nearly every word would say nothing. The telling words that both have are then underlined. */
function inLongTexts(both) {
  const known = both.map((words) => new Set(words.map(({ plain }) => plain)));
  const own = both.map((words, side) => words.filter(({ plain }) => !known[1 - side].has(plain)));
  if (own.every((words, side) => 3 * words.length <= both[side].length)) return own;
  const isTelling = ({ plain }) => TELLING.test(plain) && known.every((words) => words.has(plain));
  return both.map((words) => words.filter(isTelling).map((word) => ({ ...word, tag: "u" })));
}

function inShortTexts([ones, others]) {
  const unequal = ones.filter(({ plain }) => {
    const twin = others.findIndex((other) => other.plain === plain);
    if (twin >= 0) others.splice(twin, 1);
    return twin < 0;
  });
  const marks = [[], []];
  for (const one of unequal) {
    const typos = others.map((other) => aligned(one, other)).filter(({ likeness }) => likeness >= MISSPELT);
    const [best] = typos.sort((a, b) => b.likeness - a.likeness);
    if (best) others.splice(others.indexOf(best.other), 1);
    marks[0].push(...(best ? best.letters[0] : [one]));
    marks[1].push(...(best ? best.letters[1] : []));
  }
  return [marks[0], [...marks[1], ...others].sort((a, b) => a.start - b.start)];
}

/** The `letters` of either word that are not in their longest common subsequence. */
function aligned(one, other) {
  const [a, b] = [[...one.plain], [...other.plain]];
  if (!one.isWord || Math.max(a.length, b.length) > LONGEST_WORD) return { likeness: 0 };
  const common = Array.from({ length: a.length + 1 }, () => Array(b.length + 1).fill(0));
  for (let i = a.length - 1; i >= 0; i--) {
    for (let j = b.length - 1; j >= 0; j--) {
      common[i][j] = a[i] === b[j] ? common[i + 1][j + 1] + 1 : Math.max(common[i + 1][j], common[i][j + 1]);
    }
  }
  const letters = [[], []];
  function mark(side, word, chars, at) {
    const start = word.start + chars.slice(0, at).join("").length;
    letters[side].push({ start, end: start + chars[at].length });
  }
  for (let i = 0, j = 0; i < a.length || j < b.length; ) {
    if (a[i] === b[j]) [i, j] = [i + 1, j + 1];
    else if (i < a.length && common[i + 1][j] === common[i][j]) mark(0, one, a, i++);
    else mark(1, other, b, j++);
  }
  return { other, letters, likeness: (2 * common[0][0]) / (a.length + b.length) };
}

/** Stretches with only spaces between them become one. */
function marked(text, stretches) {
  const element = make("bdi", "long");
  let done = 0;
  for (const { start, end, tag = "mark" } of stretches) {
    const between = text.slice(done, start);
    if (element.lastChild && !between.trim()) element.lastChild.append(printable(text.slice(done, end)));
    else element.append(printable(between), make(tag, "", printable(text.slice(start, end))));
    done = end;
  }
  element.append(printable(text.slice(done)));
  return element;
}
