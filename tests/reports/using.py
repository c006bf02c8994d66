"""What a person does on a page, and sees there."""

import csv
import io

# Of the words under these elements, those that run over more than one line.
BROKEN_WORDS = """elements => elements.flatMap((element) => {
  const [texts, range, broken] = [document.createTreeWalker(element, NodeFilter.SHOW_TEXT), new Range(), []];
  while (texts.nextNode()) {
    for (const word of texts.currentNode.data.matchAll(/\\w+/g)) {
      range.setStart(texts.currentNode, word.index);
      range.setEnd(texts.currentNode, word.index + word[0].length);
      if (new Set([...range.getClientRects()].map(({ top }) => top)).size > 1) broken.push(word[0]);
    }
  }
  return broken;
})"""


def downloaded(page, folder=None, action=None):
    with page.expect_download() as download:
        action() if action else page.get_by_role("button", name="Download answers").click()
    assert download.value.suggested_filename == "answers.csv"
    if folder is not None:
        download.value.save_as(folder / "answers.csv")
    header, *rows = csv.reader(io.StringIO(download.value.path().read_bytes().decode("utf-8-sig"), ""))
    assert header[:3] == ["left_id", "right_id", "same"]
    return rows


def click(page, place, name, **how):
    page.locator(".question").nth(place).get_by_role("button", name=name).click(**how)


def toggle_row(page, id, section="#doubtful-groups", **how):
    row = page.locator(
        f"{section} .members > tbody > tr", has=page.get_by_role("rowheader", name=id, exact=True)
    )
    row.get_by_role("button", name="Does not belong").click(**how)


def search(page, typed):
    """The results' headings."""
    page.get_by_role("searchbox").fill(typed)
    return page.locator("#results summary strong").all_inner_texts()


def pressed(page):
    return page.locator('#doubtful-pairs [aria-pressed="true"]').all_inner_texts()


def status(page):
    return page.get_by_role("status").inner_text()


def listed(page):
    """Each answer, and what has become of it."""
    return [text.split("\n")[0] for text in page.locator("#decisions summary").all_inner_texts()]


def figures(page):
    names, values = (page.locator(f".figures {tag}").all_inner_texts() for tag in ("dt", "dd"))
    return dict(zip(names, values, strict=True))


def require_fit_for_a_phone(page, texts):
    """Nothing sticks out, no word is broken, and the cells that `texts` selects have most of the width."""
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    broken = page.locator("main").evaluate_all(BROKEN_WORDS)
    assert not broken, broken
    assert min(page.locator(texts).evaluate_all("all => all.map((cell) => cell.offsetWidth)")) > 290
