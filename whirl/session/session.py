"""What one input needs, from its first definition to its last save."""

import os
from dataclasses import dataclass
from pathlib import Path

from whirl.catalog.catalog import Catalog
from whirl.errors import WhirlError
from whirl.formats.paths import STDIN
from whirl.logical.constants import Constants
from whirl.support.runtime import Runtime
from whirl.syntax import nodes


@dataclass(frozen=True)
class Session:
    """`runtime` has the limits, the progress callback and the back end. `file` is the program's own."""

    catalog: Catalog
    constants: Constants
    runtime: Runtime
    file: Path | None = None
    allow_files: bool = True

    def path_of(self, statement: nodes.Load | nodes.Save) -> str:
        """A path is relative to the program, unless it comes in a parameter: that one is the caller's."""
        node = statement.path
        path = self.constants.text(node, "a path")
        if not path or "\0" in path:
            raise WhirlError("this is not a path", node.span)
        if self.file is None or path == STDIN or isinstance(node, nodes.Parameter):
            return path
        return os.path.join(self.file.parent, os.path.expanduser(path))
