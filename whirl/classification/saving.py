"""A classifier as built-in and NumPy values, which any later version can read from a pickle or a file.

The file is a zip of a JSON manifest and arrays, so opening it runs no code.
"""

import io
import json
import os
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whirl.classification.calibration import Calibration
from whirl.classification.classifier import Classifier
from whirl.classification.features.embeddings import identity_of, require_unchanged
from whirl.classification.features.terms import WORDS
from whirl.classification.inputs.titles import Titles
from whirl.classification.inputs.training import Corpus, Settings, Training
from whirl.classification.methods import FROM_TITLES, METHODS
from whirl.classification.weak_supervision.base import hashed
from whirl.columns import arrow
from whirl.columns.column import Column
from whirl.errors import WhirlError
from whirl.formats.atomic import replacing, require_writable
from whirl.formats.paths import StrPath, shown
from whirl.similarity import folding
from whirl.similarity.tfidf.options import MAKER
from whirl.similarity.tfidf.terms import terms_of
from whirl.similarity.tfidf.weights import Vocabulary
from whirl.support.version import __version__

_FORMAT, _VERSION = "whirl classifier", 3
_MANIFEST, _CLASSES = "manifest.json", "classes.arrow"
# In the manifest, {_ARRAY: name} stands for the array in the member of that name.
_ARRAY = "$array"
# The keys under which the fields of a `Calibration` are stored.
_CALIBRATION = "weights", "chances", "is_right", "fits"
# What a damaged file raises, as it is read and as its contents are put to use.
_UNREADABLE = zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, pa.ArrowException
_UNUSABLE = LookupError, TypeError, ValueError, AttributeError
State = Mapping[str, Any]

# Raise it with any change to what a learner keeps in `learned`. A model that has its texts then learns
# again. One that lacks them cannot, so what it holds must stay readable.
_REVISION = 3


def save(classifier: Classifier, path: StrPath, include_texts: bool = False) -> None:
    learner, meaning = classifier.learner, classifier.learner.training.settings.meaning
    if callable(meaning):
        raise WhirlError(
            "a classifier whose `meaning` is a function cannot be saved",
            hint="give a model's name or folder instead",
        )
    if learner.needs_texts and not include_texts:
        method = "`auto` with both meaning and a background" if meaning else f"`{learner.name}`"
        raise WhirlError(
            f"{method} cannot work without the texts that it learned from, so it was not saved",
            hint="put them in the file with `--include-texts`, in Python `include_texts=True`",
        )
    if classifier.has_examples:
        classifier.calibration()  # So that applying the file never has to train.
    head = {"format": _FORMAT, "version": _VERSION, "columns": list(classifier.columns)}
    require_writable(path)
    _write(path, head | {"state": state_of(classifier, include_texts)}, classifier.classes)


def load(path: StrPath) -> Classifier:
    try:
        with open(os.path.expanduser(path), "rb") as stream:
            start = stream.read(100)
            if b'"whirl matcher"' in start:
                raise WhirlError(
                    f"{shown(path)} is a model for matching, not a classifier",
                    hint="give it to `whirl join` or `whirl dedupe`",
                )
            if not start.startswith(b"PK"):
                raise _no_classifier(path)
            try:
                with zipfile.ZipFile(stream) as file:
                    return _read(file, path)
            except _UNREADABLE + _UNUSABLE:
                raise WhirlError(
                    f"the model {shown(path)} is damaged", hint="copy it or save it again"
                ) from None
    except OSError as error:
        raise WhirlError(f"cannot read {shown(path)}: {error.strerror or error}") from None


def _write(path: StrPath, manifest: dict[str, Any], classes: pa.Array) -> None:
    """The same model gives the same bytes."""
    arrays: dict[str, Any] = {}

    def set_aside(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        arrays[name := f"{len(arrays)}.npy"] = value
        return {_ARRAY: name}

    with (
        replacing(path) as stream,
        zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as file,
    ):
        with file.open(_MANIFEST, "w", force_zip64=True) as member:
            member.write(json.dumps(manifest, default=set_aside).encode())
        table = pa.Table.from_arrays([classes], ["class"])
        with file.open(_CLASSES, "w") as member, pa.ipc.new_stream(member, table.schema) as writer:
            writer.write_table(table)
        for name, array in arrays.items():
            with file.open(name, "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def _read(file: zipfile.ZipFile, path: StrPath) -> Classifier:
    def filled_in(value: dict[str, Any]) -> Any:
        if value.keys() != {_ARRAY}:
            return value
        return np.load(io.BytesIO(file.read(value[_ARRAY])), allow_pickle=False)

    manifest = json.loads(file.read(_MANIFEST), object_hook=filled_in) if _MANIFEST in file.namelist() else {}
    if manifest.get("format") != _FORMAT:
        raise _no_classifier(path)
    if manifest["version"] > _VERSION or manifest["state"]["method"] not in METHODS:
        raise WhirlError(f"{shown(path)} was saved by a later version of WHIRL", hint="upgrade WHIRL")
    classes = pa.ipc.open_stream(file.read(_CLASSES)).read_all().column(0).combine_chunks()
    classes.validate(full=True)
    classifier = restored(manifest["state"], classes, list(map(str, manifest["columns"])))
    # Parts that do not fit together fail here, before any output.
    classifier.vote(arrow.from_strings(["text"]), 1)
    return classifier


def _no_classifier(path: StrPath) -> WhirlError:
    return WhirlError(
        f"{shown(path)} is not a saved classifier", hint="`whirl classify TRAIN --save-model FILE` makes one"
    )


def state_of(classifier: Classifier, include_texts: bool) -> State:
    learner, calibration = classifier.learner, classifier.known_calibration
    training, learned = learner.training, learner.learned
    if not include_texts:
        training = training.without_texts()
        learned = {name: part for name, part in learned.items() if name not in learner.by_text}
    (meaning, fingerprint), titles = identity_of(training.settings.meaning), training.titles
    return {
        "version": _version(),
        "method": learner.name,
        "k": training.settings.k,
        "meaning": meaning,
        "fingerprint": fingerprint,
        "is_early_stack": training.settings.is_early_stack,
        "number_tokens": training.settings.number_tokens,
        "names": training.names.to_pylist(),
        "texts": training.texts.to_pylist(),
        "labels": training.labels,
        "sets": training.sets,
        "background": training.background.texts.to_pylist(),
        "titles": titles and {"texts": titles.texts, "examples": list(titles.examples)},
        "learned": learned,
        "calibration": calibration and dict(zip(_CALIBRATION, calibration, strict=True)),
    }


def restored(state: State, classes: pa.Array, columns: Sequence[str], function: Any = False) -> Classifier:
    """`function` is the `meaning` of an earlier pickle from titles, whose state lacks it."""
    names = state.get("names") or Column(classes).texts.to_pylist()
    if "found" in state:
        state = _from_titles_format(state, function)
    meaning, titles = state.get("meaning", False), state.get("titles")
    is_early_stack, number_tokens = state.get("is_early_stack", True), state.get("number_tokens", False)
    training = Training(
        Settings(state["method"], state["k"], meaning, is_early_stack, number_tokens=number_tokens),
        arrow.from_strings(names),
        arrow.from_strings(state["texts"]),
        state["labels"],
        Corpus(arrow.from_strings(state["background"])),
        state.get("sets"),
        titles and Titles(names, titles["texts"], titles["examples"]),
    )
    if (len(training.labels), len(training.sizes)) != (len(training.texts), len(classes)):
        raise ValueError("the labels do not go with the texts and the classes")
    learner = METHODS[state["method"]].learner.suited_to(training)
    if not training.has_texts:
        if meaning:
            require_unchanged(meaning, state["fingerprint"])
    elif (state["version"], state.get("fingerprint")) != (_version(), identity_of(meaning)[1]):
        notice = "another version of WHIRL or of its embeddings saved this model, so it learned again"
        return Classifier(
            learner(training), classes, columns, notices=[f"{notice} from the texts that it holds"]
        )
    calibration = state["calibration"] and Calibration(*(state["calibration"][key] for key in _CALIBRATION))
    return Classifier(learner(training, state["learned"]), classes, columns, calibration)


def _version() -> str:
    return f"{__version__}.{_REVISION}, folding {folding.REVISION}, terms {MAKER.version}"


def _from_titles_format(old: State, function: Any) -> State:
    """Before format 3, a model from titles had its own state, with weights only for the classes `found`."""
    to_all = np.eye(len(old["found"]), dtype=np.int8)[old["found"]]
    learned = old["learned"] | {"weights": old["learned"]["weights"] @ to_all, "sizes": old["sizes"] @ to_all}
    if "terms" in old:
        terms = arrow.from_strings(_respelled(old["terms"]))
        learned = hashed(Vocabulary(WORDS, terms, old["frequencies"], old["documents"]), learned)
    else:
        learned |= {name: part for name, part in old.items() if name.startswith("words_")}
    meaning = old.get("meaning")
    return {
        "method": FROM_TITLES[old["method"]],
        "k": Settings.k,
        "meaning": (meaning["name"] or function) if meaning else False,
        "fingerprint": meaning and meaning["fingerprint"],
        "number_tokens": old.get("number_tokens", False),
        "texts": [],
        "labels": np.arange(0),
        "background": [],
        "learned": learned,
        "calibration": None,
    }


def _respelled(terms: list[str]) -> list[str]:
    """An earlier release's terms, as texts now give them. Where two have become one, only one is found."""
    spellings, taken = list(terms), set(terms)
    for place in reversed(np.flatnonzero(~arrow.to_numpy(pc.string_is_ascii(arrow.from_strings(terms))))):
        if folding.words_of(terms[place]) != [terms[place]]:
            match terms_of(terms[place], WORDS):
                case [term] if term not in taken:
                    spellings[place] = term
                    taken.add(term)
    return spellings
