"""What a column can hold. Its kind says how it is compared, and what to expect before anything is learned."""

from typing import Literal, NamedTuple

Comparison = Literal["words", "spelling", "date", "amount", "position", "block"]
# Fields of one role tell the same sort of thing. Those of "where" tend to agree together.
Role = Literal["given", "who", "when", "key", "where", "what"]


class Kind(NamedTuple):
    """`chance` is how often two different things agree in it; `constancy`, how often one thing's rows do.

    Of one thing's pairs of rows, at most the share `most_different` is learned to differ wholly. Without
    that bound, a household would pass for one person whose given name and birthday are often wrong.
    """

    name: str
    comparison: Comparison
    role: Role
    chance: float
    constancy: float
    most_different: float = 1.0


KINDS = {
    kind.name: kind
    for kind in (
        Kind("given_name", "words", "given", 0.005, 0.75, 0.1),
        Kind("surname", "words", "who", 0.002, 0.8, 0.15),
        Kind("name", "words", "given", 0.0001, 0.6, 0.05),
        Kind("company", "words", "what", 0.0001, 0.6, 0.1),
        Kind("address", "words", "where", 0.0002, 0.6),
        Kind("place", "words", "where", 0.05, 0.8),
        Kind("postcode", "spelling", "where", 0.005, 0.85),
        Kind("phone", "spelling", "key", 0.0001, 0.8),
        Kind("email", "spelling", "key", 0.00005, 0.8),
        Kind("code", "spelling", "key", 0.001, 0.85),
        Kind("birth_date", "date", "when", 0.0001, 0.75, 0.03),
        Kind("date", "date", "when", 0.0005, 0.75),
        Kind("number", "spelling", "when", 0.03, 0.85),
        Kind("amount", "amount", "what", 0.002, 0.6),
        Kind("coordinates", "position", "where", 0.0005, 0.4),
        Kind("category", "words", "what", 0.3, 0.8),
        Kind("text", "words", "what", 0.0002, 0.45),
        # No evidence: only records that are equal in it are compared.
        Kind("exact", "block", "what", 1.0, 1.0),
    )
}
COLUMN_KINDS = [name for name in KINDS if name != "exact"]
