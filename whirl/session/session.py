"""What one input needs, from its first definition to its last save."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from whirl.catalog.catalog import Catalog
from whirl.errors import WhirlError
from whirl.formats.notices import Notice
from whirl.formats.paths import STDIN
from whirl.logical.constants import Constants
from whirl.logical.views import strata
from whirl.support.runtime import Runtime
from whirl.syntax import nodes


class Session(NamedTuple):
    """`runtime` has the limits, the progress callback and the back end. `file` is the program's own.

    `file_notices` has, for each relation, what was said when its file was read.
    """

    catalog: Catalog
    constants: Constants
    runtime: Runtime
    file: Path | None = None
    allow_files: bool = True
    file_notices: Mapping[str, Sequence[Notice]] = {}

    def evaluate(self, names: Iterable[str]) -> list[str]:
        """Make these relations ready to read; return the notices of the files and views behind them."""
        names, views = list(names), self.catalog.views
        if not any(self.file_notices.values()):
            return self.catalog.evaluate(names)
        read = [read for stratum in strata(names, views) for view in stratum for read in views[view].reads]
        notices = [str(notice) for name in (*names, *read) for notice in self.file_notices.get(name, ())]
        return notices + self.catalog.evaluate(names)

    def path_of(self, statement: nodes.Load | nodes.Save) -> str:
        """A path is relative to the program, unless it comes in a parameter: that one is the caller's."""
        node = statement.path
        path = self.constants.text(node, "a path")
        if not path or "\0" in path:
            raise WhirlError("this is not a path", node.span)
        if self.file is None or path == STDIN or isinstance(node, nodes.Parameter):
            return path
        return os.path.join(self.file.parent, os.path.expanduser(path))
