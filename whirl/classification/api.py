"""`whirl.classify`: label each row of a table."""

import os
from collections.abc import Sequence

from whirl.classification.classifier import Classifier, settings_for_titles
from whirl.classification.inputs.arguments import as_titles, more_tables, read_tables, running_on
from whirl.classification.inputs.tables import LABEL, TEXT
from whirl.classification.inputs.training import Settings
from whirl.classification.labeling import Labeling, LabelOptions
from whirl.classification.saving import load, save
from whirl.errors import WhirlError
from whirl.formats.overwriting import refuse_to_overwrite
from whirl.formats.paths import StrPath
from whirl.jobs.inputs import as_count, as_share, noting
from whirl.result import Result
from whirl.support.memory import within_memory


@within_memory()
def classify(
    train: object = None,
    test: object = None,
    *,
    text: str | Sequence[str] | None = None,
    label: str = LABEL,
    multi_label: str | None = None,
    more: Sequence[object] = (),
    titles: object = None,
    background: object = None,
    method: str = "auto",
    k: int = 30,
    meaning: object = False,
    top: int | None = None,
    min: float | None = None,
    why: bool = False,
    calibrate: bool = False,
    precision: float | None = None,
    reject: float | None = None,
    ask: int | None = None,
    model: StrPath | None = None,
    save_model: StrPath | None = None,
    include_texts: bool = False,
    threads: int | None = None,
) -> Result | None:
    """Each row of `test`, in order, with the label that the examples in `train` suggest.

    Args:
        train, test: Dataframes, or anything else that `Database.load` takes.
        text: The column of texts, or a list of them. By default `text`, or those of `model`.
        label: The column of labels.
        multi_label: A text may have any number of labels: in a list, or parted by this, such as "comma".
        more: Further tables of examples, such as the answers to `ask`.
        titles: As for `TitleWordClassifier`. With a `background`, they can do without `train`.
        background, method, k, meaning: As for `WhirlClassifier`.
        top: Labels for each row, a line each.
        min: Leave the label blank below this score.
        why: Add a column with the evidence for each label.
        calibrate: Give probabilities as scores. Those of "auto" always are.
        precision: Label only the surest rows, so that at least this share of them is right.
        reject: Leave blank the texts that fit no class, and with them this share of those that fit one.
        ask: Give only so many rows: those most worth labeling next, with a column for the label.
        model: A saved classifier, in place of `train`.
        save_model: A file for the classifier. Without `test`, nothing is returned.
        include_texts: Put the examples and the background in that file. Some methods need them.
        threads: By default, all cores.
    """
    if (train is None and titles is None) == (model is None):
        raise WhirlError(
            "give either `train` or `model`, or `titles` with or without `train`",
            hint="a saved model is applied as classify(test=..., model=...)",
        )
    if test is None and save_model is None:
        raise WhirlError("give `test`, or `save_model`")
    if include_texts and save_model is None:
        raise WhirlError("`include_texts` needs `save_model`")
    learning = [multi_label, background, save_model, meaning or None, None if method == "auto" else method]
    tables = {"Train": train, "Test": test} | (further := more_tables(more))
    if model is not None and (further or any(option is not None for option in learning)):
        raise WhirlError("`model` has learned already, so it takes no options for learning or saving")
    shares = {"min": min, "precision": precision, "reject": reject}
    least, precision, reject = (
        None if value is None else as_share(value, f"`{name}`") for name, value in shares.items()
    )
    options = LabelOptions(
        None if top is None else as_count(top, "top"), least, why, calibrate, precision, reject
    )
    if ask is not None and options != LabelOptions(calibrate=calibrate):
        raise WhirlError(
            "`ask` chooses its own rows, so it takes no `top`, `min`, `why`, `precision` or `reject`"
        )
    if train is None and titles is not None and (background is None or further or multi_label):
        raise WhirlError("without `train`, `titles` need a `background`, and take no `more` or `multi_label`")
    if save_model is not None:
        inputs = *tables.values(), background, titles
        refuse_to_overwrite(save_model, (each for each in inputs if isinstance(each, str | os.PathLike)))
    if train is None and titles is not None:
        settings = settings_for_titles(method, meaning)
    else:
        settings = Settings(method, as_count(k, "k"), meaning)
    ask = None if ask is None else as_count(ask, "ask")
    with running_on(threads):
        classifier = None if model is None else load(model)
        usual = [TEXT] if classifier is None else classifier.columns
        texts = read_tables(tables, usual if text is None else text, background)
        if classifier is None:
            titled = None if titles is None else as_titles(titles)
            classifier = Classifier.from_tables(settings, texts, label, multi_label, titled)
        if save_model is not None:
            save(classifier, save_model, include_texts)
        if test is None:
            return None
        labeling = Labeling(classifier, texts["Test"], options)
        result = labeling.result() if ask is None else labeling.questions(ask, label)
    return noting(result, *(each.source for each in texts.values()))
