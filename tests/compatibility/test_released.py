"""Holds today's code to what releases did. README.md says how to add to that, or correct it."""

import json
import re

import pytest

import whirl

from .interface import COMMANDS, commands, members_of, named, parameters_of
from .transcripts import RECORDED, RUNNERS, Case, cases_of, output_of

RELEASES = json.loads((RECORDED / "interface.json").read_text())
SCORE = re.compile(r"(?<![\d.])([01]\.\d{6})(?!\d)")


def recorded(section):
    return [
        pytest.param(name, facts, id=f"{version} {name}")
        for version, release in RELEASES.items()
        for name, facts in release[section].items()
    ]


def broken_promises(then, now):
    """What a caller of `then` would trip over in `now`. Both give the facts of each parameter or flag."""
    broken = [f"{name} is gone" for name in then if name not in now]
    for name, facts in now.items():
        if facts.get("required") and not then.get(name, {}).get("required"):
            broken.append(f"{name} is now required")
        for fact, was in then.get(name, {}).items():
            kept = set(was) <= set(facts.get(fact, was)) if fact == "choices" else facts.get(fact) == was
            takes_any_number = fact == "values" and facts.get(fact) == -1
            if not kept and not takes_any_number and fact != "required":
                broken.append(f"the {fact} of {name} was {was}, and is {facts.get(fact)}")
    return broken


def test_names():
    assert {name for release in RELEASES.values() for name in release["names"]} <= set(whirl.__all__)


@pytest.mark.parametrize(("path", "members"), recorded("members"))
def test_members(path, members):
    assert set(members) <= set(members_of(named(path)))


@pytest.mark.parametrize(("path", "parameters"), recorded("signatures"))
def test_signatures(path, parameters):
    assert not broken_promises(parameters, parameters_of(named(path)))


@pytest.mark.parametrize(("command", "flags"), recorded("commands"))
def test_flags(command, flags):
    assert not broken_promises(flags, commands()[command])


def test_commands_of_the_prompt():
    assert {name for release in RELEASES.values() for name in release["prompt"]} <= set(COMMANDS)


@pytest.mark.parametrize(
    ("kind", "case"),
    [pytest.param(kind, case, id=f"{kind}: {case.title}") for kind in RUNNERS for case in cases_of(kind)],
)
def test_output(kind, case):
    assert case.expected is not None, "this case is not recorded yet"
    found = output_of(kind, case)
    assert SCORE.sub("<score>", found) == SCORE.sub("<score>", case.expected), found
    scores, expected = ([float(score) for score in SCORE.findall(text)] for text in (found, case.expected))
    assert scores == pytest.approx(expected, abs=1e-5), found


@pytest.mark.parametrize(
    ("now", "is_kept"),
    [
        (lambda a, b=1, c=2, *, d=3: None, True),
        (lambda a=None, b=1: None, True),
        (lambda a: None, False),
        (lambda a, b: None, False),
        (lambda a, b=2: None, False),
        (lambda a, c=2, b=1: None, False),
        (lambda a, *, b=1: None, False),
        (lambda a, b=1, *, c: None, False),
    ],
)
def test_a_signature_may_only_grow(now, is_kept):
    assert (not broken_promises(parameters_of(lambda a, b=1: None), parameters_of(now))) == is_kept


def test_a_correction_needs_its_reason():
    assert Case("", "in\n---\nold\n--- corrected: it was wrong\nnew\n").expected == "new"
    assert Case("", "in\n---\nold\n--- corrected:\nnew\n").expected != "new"
