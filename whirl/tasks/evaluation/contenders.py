"""Which methods an evaluation runs, and with what."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from whirl.errors import WhirlError
from whirl.tasks.classification.experiment import Contender
from whirl.tasks.classification.methods import method_named


@dataclass(frozen=True, eq=False)
class LineUp:
    """`methods` are those that were asked for, if any. `parts` name the backgrounds to try by themselves."""

    methods: Sequence[str]
    has_background: bool
    parts: Sequence[str]
    has_meaning: bool
    is_multi_label: bool

    def __post_init__(self) -> None:
        if self.is_multi_label and {*self.methods} - {"auto"}:
            raise WhirlError("only the method `auto` gives a text several labels")
        if self.has_meaning and self.methods and "auto" not in self.methods:
            raise WhirlError("only the method `auto` uses meaning", hint="add it to the methods")

    @cached_property
    def contenders(self) -> list[Contender]:
        """The baseline is first. A method that can do without a background, or meaning, runs both ways."""
        usual = ["svm", "bg", "dis", "em", "auto"] if self.has_background else ["svm", "auto"]
        found: list[Contender] = []
        for name in ["auto"] if self.is_multi_label else ["nn", *(self.methods or usual)]:
            full = self._equipped(name)
            ways = [full._replace(part=part) for part in [*self.parts, None] if full.has_background]
            if method_named(name, self.has_background).background != "needed":
                ways.insert(0, full._replace(has_background=False))
            found += [*(way._replace(has_meaning=False) for way in ways), *ways]
        return list(dict.fromkeys(found))

    @property
    def uses_background(self) -> bool:
        return any(contender.has_background for contender in self.contenders)

    @property
    def studied(self) -> Contender:
        """The one whose mistakes are shown."""
        return self._equipped(self.methods[0] if self.methods else "auto")

    @property
    def judge(self) -> Contender:
        """Of the labels themselves. The scores of simpler methods raise false alarms."""
        return Contender("auto", self.uses_background, None, self.has_meaning)

    def _equipped(self, name: str) -> Contender:
        """The method as `classify` would run it."""
        takes_background = method_named(name, self.has_background).background != "unused"
        return Contender(
            name, self.has_background and takes_background, None, self.has_meaning and name == "auto"
        )
