"""The WHIRL programs behind the methods. `i`, `j` and `n` number the test, training and background rows."""

from dataclasses import dataclass

from whirl.jobs.programs import rule

# More neighbours than any table has rows.
_ALL = 2**31


@dataclass(frozen=True)
class Programs:
    """The literals bind the row numbers, the texts `x`, `y` and `b`, and `label`.

    Row numbers keep duplicates apart, so each votes. `idf=` keeps the test rows out of the statistics.
    """

    k: int
    test: str = "Test(@row: i, text: x)"
    train: str = "Train(@row: j, text: y, label: label)"
    background: str = "Background(@row: n, text: b)"

    def direct(self, head: str, *conditions: str) -> str:
        return rule(head, [self.test, *conditions, self.train, "x ~[idf=y] y"], self._cut)

    def bridged(self, head: str) -> str:
        body = [self.test, self.train, self.background, "x ~[idf=b] b", "y ~[idf=b] b"]
        return rule(head, body, self._cut)

    def votes(self, method: str) -> str:
        """Rules for `Vote(i, label, source)`, which has at least one row for each test row."""
        if method == "nn":
            steps = {"Nn": [self.direct("Nn(i, label)")]}
        elif method == "bg":
            steps = {
                "Bg": [self.bridged("Bg(i, label)")],
                "Nn": [self.direct("Nn(i, label)", "not Bg(i, _)")],
            }
        else:
            steps = {"Dis": [self.direct("Dis(i, label)"), self.bridged("Dis(i, label)")]}
        undecided = " ∧ ".join(f"not {step}(i, _)" for step in steps)
        last = [
            f"Size(label, rows: count()) ?- {self.train}.",
            "Majority(label) ?- Size(label, rows) top 1 by rows.",
            "",
            *(f'Vote(i, label, source: "{step.lower()}") ?- {step}(i, label).' for step in steps),
            f'Vote(i, label, source: "majority") ?- Test(@row: i) ∧ Majority(label) ∧ {undecided}.',
        ]
        return "\n\n".join([*(clause for clauses in steps.values() for clause in clauses), "\n".join(last)])

    @property
    def _cut(self) -> str:
        return f"top {min(self.k, _ALL)} per i"
