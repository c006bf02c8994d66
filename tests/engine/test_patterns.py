"""Classes of characters in patterns, and the fields of date formats."""

import re
from datetime import date, datetime

import pytest

import whirl
from tests.engine.test_values import ask

TEXTS = [
    "Müller-Lüdenscheidt",
    "Émile_2",
    "北京 银行",
    "«Ιωάννινα»",
    "a\xa0b",
    "x² ٣",
    "हिन्दी",
    "w\\w]",
    "🙂 b-",
]


@pytest.mark.parametrize(
    "pattern",
    [
        *(r"\w+", r"\W+\w", r"[\w-]+", r"[^\w]+\w", r"[\W_]+\w", r"[^\W_]+", r"(?i)[^\W_]+", r"^\w{2,64}$"),
        *(r"\S+", r"\w\s\w", r"[^\s]+", r"\w[^\S\n]\w", r"[\S]+", r"[\w\s]+", r"\\w", r"[\\w]+", r"[]\w]+"),
    ],
)
def test_classes_are_those_of_python(pattern):
    expected = [(text, found[0]) for text in TEXTS if (found := re.search(pattern, text))]
    program = "?- R(x), matches(x, $p), y = extract(x, $p)"
    assert expected and ask(program, {"p": pattern}, R=TEXTS) == expected


@pytest.mark.parametrize(
    ("text", "pattern", "part"),
    [
        ("é\\w", r"\Q\w\E", "\\w"),
        ("a-é.b", r"[\w-.]+", "a-é.b"),
        ("a-«.b", r"[\W-.]+", "-«."),
        ("Müller", "[[:word:]]+", "M"),
        ("٣4", r"\d", "4"),
        ("हिन्दी में", r"[\w\pM]+", "हिन्दी"),
        ("Josée, José", r"(?:^|\W)(José.?)(?:\W|$)", "Josée"),
    ],
)
def test_what_only_re2_has(text, pattern, part):
    assert ask("?- y = extract($x, $p)", {"x": text, "p": pattern}) == [(part,)]


def test_a_pattern_that_grows_too_large_says_what_to_write():
    with pytest.raises(whirl.WhirlError, match="too large") as raised:
        ask(r"?- R(x), matches(x, '\w{1000}')", R=TEXTS)
    assert "[[:word:]]" in raised.value.hint


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("text", "form", "moment"),
    [
        ("2024-03-01 17:05:09", "%F %T", datetime(2024, 3, 1, 17, 5, 9)),
        ("03/01/24 17:05", "%D %R", datetime(2024, 3, 1, 17, 5)),
        ("1 Mar 2024 05:05:09 PM", "%e %h %Y %r", datetime(2024, 3, 1, 17, 5, 9)),
        ("1.3.2024 5pm", "%-d.%-m.%Y %l%P", datetime(2024, 3, 1, 17)),
        ("2024-03-01, 5:30", "%F,%k:%M", datetime(2024, 3, 1, 5, 30)),
        ("2024-03-01, 15:30", "%F,%H:%M", datetime(2024, 3, 1, 15, 30)),
        ("2024-03-01 %H", "%F %%H", date(2024, 3, 1)),
        ("01/03", "%d/%m", date(1900, 3, 1)),
        ("29/02", "%d/%m", None),
        ("2020-53-5", "%G-%V-%u", date(2021, 1, 1)),
        ("2021-53-5", "%G-%V-%u", None),
    ],
)
def test_a_date_format_reads_the_same_on_every_python(text, form, moment):
    assert ask("?- d = date($text, $form)", {"text": text, "form": form}) == [(moment,)]


@pytest.mark.parametrize(
    "form", ["%F %OH", "%F %_H", "%F %2H", "%F %:z", "%s", "%C", "%F%n", "%F %", "%F %d"]
)
def test_fields_that_only_some_pythons_know_are_refused(form):
    with pytest.raises(whirl.WhirlError, match="is not a date format"):
        ask("?- d = date('2024-03-01', $form)", {"form": form})
