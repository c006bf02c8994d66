"""How a text is cut into terms."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class TermOptions:
    """`gram` is 0 for whole words, else the length of the n-grams. `stop` holds folded words."""

    gram: int = 0
    stem: str | None = "english"
    stop: frozenset[str] = frozenset()

    def __str__(self) -> str:
        parts = [f"chars={self.gram}" if self.gram else "words"]
        if not self.gram and self.stem != "english":
            parts.append(f"stem={self.stem or 'none'}")
        if self.stop:
            parts.append(f'stop="{" ".join(sorted(self.stop))}"')
        return ", ".join(parts)
