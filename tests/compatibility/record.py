"""Adds what the `whirl` on the path does to `recorded/`, and changes nothing that is there. See README.md."""

import json
import pickle

import whirl

from .interface import described
from .transcripts import RECORDED, RUNNERS, cases_of, output_of

FILES = RECORDED.with_name("files")


def record_interface():
    path = RECORDED / "interface.json"
    releases = json.loads(path.read_text()) if path.exists() else {}
    releases.setdefault(whirl.__version__, described())
    path.write_text(json.dumps(releases, indent=1) + "\n")


def record_pickles():
    def columns(name):
        return whirl.Database().query(f'load T from "{FILES / name}". ?- T(..).').to_arrow().to_pydict()

    train, background, posts = map(columns, ("data/train.csv", "data/background.csv", "posts.csv"))
    fitted = {
        f"classifier-{method}": whirl.WhirlClassifier(method, background=background["text"]).fit(
            train["text"], train["label"]
        )
        for method in ("auto", "bg", "svm")
    }
    for method in ("auto", "paper"):
        titles = {"sport": "football", "food": "bread"}
        fitted[f"titles-{method}"] = whirl.TitleWordClassifier(titles, method).fit(posts["text"])
    for name, estimator in fitted.items():
        if not (path := RECORDED / f"{name}-{whirl.__version__}.pickle").exists():
            path.write_bytes(pickle.dumps(estimator))


def record_cases(kind):
    written = []
    for case in cases_of(kind):
        output = f"\n---\n{output_of(kind, case)}" if case.expected is None else ""
        written.append(f"=== {case.title}\n{case.text.rstrip()}{output}\n")
    (RECORDED / f"{kind}.txt").write_text("\n".join(written), encoding="utf-8")


if __name__ == "__main__":
    print(f"recording from {whirl.__file__}")
    record_interface()
    record_pickles()
    for kind in RUNNERS:
        record_cases(kind)
