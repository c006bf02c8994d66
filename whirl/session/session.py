"""What one input needs, from its first definition to its last save."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from whirl.catalog.catalog import Catalog
from whirl.formats.notices import Notice
from whirl.logical.constants import Constants
from whirl.logical.views import strata
from whirl.support.runtime import Runtime


class Session(NamedTuple):
    """`runtime` has the limits, the progress callback and the back end.

    `file_notices` has, for each relation, what was said when its file was read.
    """

    catalog: Catalog
    constants: Constants
    runtime: Runtime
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
