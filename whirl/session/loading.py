"""Make a stored relation of a file or a table in memory."""

from collections.abc import Mapping

import numpy as np

from whirl.columns.relation import Relation, relation_from
from whirl.errors import WhirlError
from whirl.formats.notices import Notice
from whirl.formats.options import ReadOptions
from whirl.formats.reading import read_table
from whirl.result import Result
from whirl.support import runtime


def load_relation(
    name: str, source: object, options: Mapping[str, object], notices: list[Notice]
) -> Relation:
    rest = {option: value for option, value in options.items() if option != "score"}
    score = options.get("score")
    runtime.current().report(f"reading {name}")
    if isinstance(source, Result) and not options:
        relation = source._relation
        if not np.isnan(relation.scores).any():
            return Relation.stored(
                name, relation.names, [column.array for column in relation.columns], relation.scores
            )
    if not isinstance(score, str | None):
        raise WhirlError("the option `score` names a column", hint='write `score="confidence"`')
    return relation_from(name, read_table(source, ReadOptions.of(rest), notices), score)
