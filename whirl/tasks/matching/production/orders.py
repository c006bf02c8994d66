"""What a user asks of `join` or `dedupe` beyond the matches themselves."""

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING

from whirl.errors import WhirlError
from whirl.formats.paths import STDIN, StrPath
from whirl.tasks.inputs import as_count

if TYPE_CHECKING:
    from whirl.tasks.matching.choices import Choices
    from whirl.tasks.matching.dedupe import Dedupe
    from whirl.tasks.matching.join import Join
    from whirl.tasks.matching.matched import Matched
    from whirl.tasks.matching.production.preferences import Prefer


@dataclass(frozen=True)
class Orders:
    """`answers`, `truth` and `previous` are paths or tables, and the first may be a list of them."""

    ask: int | None = None
    answers: object = None
    review: bool = False
    truth: object = None
    report: StrPath | None = None
    merge: bool = False
    prefer: "Prefer" = None
    previous: object = None
    save_model: StrPath | None = None

    def __post_init__(self) -> None:
        if self.ask is not None:
            as_count(self.ask, "ask")
            if self.is_merging or self.previous is not None:
                raise WhirlError(
                    "`ask` gives questions in place of the groups", hint="leave out `merge` and `previous`"
                )
        for name in ("report", "save_model"):
            if not isinstance(path := getattr(self, name), str | os.PathLike | None) or path in ("", STDIN):
                raise WhirlError(f"`{name}` is the path of a file to write, not {path!r}")
        if self.review and (
            self.answers is None or (isinstance(self.answers, list | tuple) and not self.answers)
        ):
            raise WhirlError("a review needs a file to save its answers in", hint="add --answers answers.csv")

    @property
    def files(self) -> list[StrPath]:
        """Those that are read."""
        answers = self.answers if isinstance(self.answers, list | tuple) else [self.answers]
        return [one for one in (*answers, self.truth, self.previous) if isinstance(one, str | os.PathLike)]

    @property
    def is_merging(self) -> bool:
        return bool(self.merge or self.prefer)

    @property
    def need_learning(self) -> bool:
        """The others work with the formula too."""
        return any(given is not None for given in (self.ask, self.answers, self.report, self.save_model))

    @property
    def use_kept_ids(self) -> bool:
        """Ids go into a file that is read again later, or come from one."""
        kept = self.ask, self.answers, self.truth, self.report, self.previous
        return any(given is not None for given in kept)

    @property
    def are_any(self) -> bool:
        return self.need_learning or self.is_merging or self.use_kept_ids

    def carry_out(self, job: "Dedupe | Join", choices: "Choices", threads: int | None) -> "Matched":
        if not self.are_any and not choices.is_learned:
            return job.result(threads)
        from whirl.tasks.matching.production.run import Production

        production = Production(job, choices, self, threads)
        production.review()
        result = production.result()
        production.save()
        return result
