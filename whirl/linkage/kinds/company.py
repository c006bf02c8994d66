"""The names of firms."""

from collections.abc import Mapping

from whirl.kernels.strings.agreement import WEAK
from whirl.linkage.kinds import wordlists
from whirl.linkage.kinds.base import SUGGESTED, Sample
from whirl.linkage.kinds.text import Text
from whirl.linkage.kinds.words import WordKind

# Two legal forms are also common English words.
_LAST_WORDS = {word for pair in wordlists.LEGAL_FORMS.items() for word in pair} - {"as", "private"}
_FIRST_WORDS = {"ooo", "ооо", "zao", "oao"}


class Company(Text):
    name = "company"
    header = (
        r"company|supplier|vendor|\bfirm|business|organi[sz]ation|\borg\b|employer|manufacturer|unternehmen"
        r"|lieferant|entreprise|societe|fournisseur|empresa|proveedor|azienda|bedrijf|компания|会社|公司"
    )
    chance, constancy, most_different = 0.0001, 0.6, 0.1
    has_nicknames = False

    def detect(self, header: str, sample: Sample) -> float:
        legal = sample.share_with(_LAST_WORDS, slice(-1, None)) + sample.share_with(_FIRST_WORDS, slice(1))
        is_likely = legal > 0.3 and sample.mean_words < 9 and sample.is_words
        return max(WordKind.detect(self, header, sample), SUGGESTED * is_likely)

    def word_flags(self) -> Mapping[str, int]:
        return {**super().word_flags(), **dict.fromkeys(wordlists.legal_forms(), WEAK)}
