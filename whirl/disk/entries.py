"""A relation or a view as an entry of the manifest. Rules are kept as the text that their author wrote."""

from decimal import Decimal

from whirl.catalog.catalog import Definition
from whirl.disk.folder import Folder
from whirl.disk.manifest import Entry
from whirl.disk.tables import FiledRelation
from whirl.errors import Source
from whirl.logical.constants import Constants
from whirl.logical.views import View
from whirl.syntax import nodes
from whirl.syntax.parser import parse


def data_of(definition: Definition) -> FiledRelation | None:
    """A relation's rows, or the facts beside a view's rules."""
    data = definition.facts if isinstance(definition, View) else definition
    assert isinstance(data, FiledRelation | None)
    return data


def entry_of(name: str, definition: Definition) -> Entry:
    entry: Entry = {"name": name, "columns": list(definition.names)}
    if (data := data_of(definition)) is not None:
        entry["data"] = {"checksum": data.digest, "rows": len(data), "columns": list(data.names)}
    if isinstance(definition, View):
        entry["rules"] = [rule.span.text for rule in definition.rules]
        # The input's other parameters are none of the database's business.
        used = sorted({node.name for node in nodes.parameters_in(definition.rules)})
        params = entry["parameters"] = {key: definition.constants.params[key] for key in used}
        # JSON's numbers are read as floats, which would lose digits.
        if decimals := {key: str(value) for key, value in params.items() if isinstance(value, Decimal)}:
            entry["decimals"] = decimals
            params.update({key: float(text) for key, text in decimals.items()})
    return entry


def definition_of(entry: Entry, folder: Folder) -> Definition:
    name, data = entry["name"], entry.get("data")
    relation = data and FiledRelation(folder, name, data["columns"], data["rows"], data["checksum"])
    if "rules" not in entry:
        assert isinstance(relation, FiledRelation)
        return relation
    statements = (parse(Source(text, f"<rule {n} of {name}>")) for n, text in enumerate(entry["rules"], 1))
    rules = tuple(rule for (rule,) in statements if isinstance(rule, nodes.Rule))
    decimals = {key: Decimal(text) for key, text in entry.get("decimals", {}).items()}
    return View(name, tuple(entry["columns"]), rules, relation, Constants(entry["parameters"] | decimals))
