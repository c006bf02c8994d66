"""`split`: the relation of the parts that a relation's texts have."""

import numpy as np
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.column import Column
from whirl.columns.relation import Relation
from whirl.expressions import strings
from whirl.expressions.compiler import Compiler
from whirl.logical.plan import Split, atoms_read, structure_of


def parts_of(source: Relation, split: Split) -> Relation:
    """A row's number and one of its parts, in the order of both. It is kept, so its indexes are too."""

    def made() -> Relation:
        compiler = Compiler([source] * (max(atoms_read(split.text), default=0) + 1), (), ())
        lists = pc.split_pattern(compiler.value(split.text).values.texts, split.separator)
        parts = strings.trim(Column(lists.flatten()))
        kept = np.flatnonzero(parts.present)
        rows = source.row_numbers.take(arrow.to_numpy(pc.list_parent_indices(lists))[kept])
        return Relation.of(
            source.name, ("row", "part"), [rows, Column(parts.take(kept).array)], np.ones(len(kept))
        )

    return source.memo.get(("split", structure_of(split.text), split.separator), made)
