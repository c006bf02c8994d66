"""The relations and views that an input defines."""

from collections.abc import Sequence

from whirl.catalog.catalog import Definition
from whirl.errors import WhirlError
from whirl.formats.notices import Notice
from whirl.logical.constants import Constants
from whirl.logical.views import gather, require_free_name
from whirl.session.loading import load_relation, sharing_files
from whirl.session.session import Session
from whirl.syntax import nodes


@sharing_files()
def definitions_in(
    session: Session, statements: Sequence[nodes.Statement]
) -> tuple[dict[str, Definition], dict[str, list[Notice]]]:
    """With the notices of each. Files are read now; views are only gathered."""
    definitions = gather(statements, session.constants)
    notices: dict[str, list[Notice]] = {name: [] for name in definitions}
    for load in statements:
        if not isinstance(load, nodes.Load):
            continue
        name = load.relation.name
        require_free_name(name, load.relation.span)
        if name in definitions:
            hint = f"load it under another name, and add a rule that copies that into {name}"
            raise WhirlError(f"{name} is defined twice in this input", load.relation.span, hint)
        try:
            path, options = session.path_of(load), _options(load, session.constants)
            definitions[name] = load_relation(name, path, options, notices.setdefault(name, []))
        except WhirlError as error:
            raise error.at(load.span) from None
    return definitions, notices


def _options(load: nodes.Load, constants: Constants) -> dict[str, object]:
    options: dict[str, object] = {}
    for option in load.options:
        name, value = option.name.name, option.value
        if name in options:
            raise WhirlError(f"the option `{name}` is given twice", option.name.span)
        if isinstance(value, nodes.Name):
            options[name] = value.name
        else:
            options[name] = True if value is None else constants.value(value)
    return options
