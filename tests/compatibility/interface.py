"""Describes the public names and the commands as plain data."""

import dataclasses
import inspect
from operator import attrgetter
from pkgutil import resolve_name
from types import SimpleNamespace

import click

import whirl
from whirl.shell.cli import main
from whirl.shell.repl.commands import COMMANDS

# Public, since public calls return them. Where they are defined is no promise.
_RETURNED = (
    "whirl.database:RelationInfo",
    "whirl.errors:Span",
    "whirl.explanations.structure:Derivation",
    "whirl.explanations.structure:RowMatch",
    "whirl.explanations.structure:TextMatch",
    "whirl.result:Outputs",
    "whirl.linkage.result:Matched",
)
_PROTOCOLS = ("__arrow_c_stream__", "__getitem__", "__iter__", "__len__", "_repr_html_")
_NOT_IN_MANUAL = ("at", "end", "excerpt", "in_one_line", "of", "place", "source", "start", "through")
_MADE_BY_USERS = ("Database", "TitleWordClassifier", "WhirlClassifier", "WhirlError")


def parameters_of(function):
    """Each parameter's kind, its place if it has one, and its default if it has one."""
    described = {}
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        facts = described[parameter.name] = {"kind": parameter.kind.name}
        if parameter.kind <= parameter.POSITIONAL_OR_KEYWORD:
            facts["place"] = place
        if parameter.default is not parameter.empty:
            facts["default"] = repr(parameter.default)
        elif parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            facts["required"] = True
    return described


def members_of(kind):
    fields = [field.name for field in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
    own = [name for base in kind.__mro__ if base.__module__.startswith("whirl") for name in vars(base)]
    # scikit-learn adds the `set_*_request` methods.
    names = {name for name in (*fields, *own) if name not in _NOT_IN_MANUAL and not name.endswith("_request")}
    return sorted(name for name in names if not name.startswith("_") or name in _PROTOCOLS)


def flags_of(command):
    described = {}
    for place, parameter in enumerate(command.params):
        facts = {"values": 0 if getattr(parameter, "is_flag", False) else parameter.nargs}
        facts |= {name: True for name in ("required", "multiple") if getattr(parameter, name)}
        if isinstance(parameter.type, click.Choice):
            facts["choices"] = list(parameter.type.choices)
        if isinstance(parameter, click.Argument):
            place = sum(isinstance(earlier, click.Argument) for earlier in command.params[:place])
            described[f"argument {place + 1}"] = facts
        else:
            described |= dict.fromkeys([*parameter.opts, *parameter.secondary_opts], facts)
    return described


def commands():
    under = {f"whirl {name}": command for name, command in main.commands.items()}
    return {name: flags_of(command) for name, command in {"whirl": main, **under}.items()}


def public():
    return {name: getattr(whirl, name) for name in whirl.__all__} | {
        kind.__name__: kind for kind in map(resolve_name, _RETURNED)
    }


def named(path):
    """What a path such as `Database.query` stands for."""
    return attrgetter(path)(SimpleNamespace(**public()))


def described():
    members = {name: members_of(thing) for name, thing in public().items() if inspect.isclass(thing)}
    calls = [name for name in whirl.__all__ if name not in members or name in _MADE_BY_USERS]
    for kind, names in members.items():
        calls += [f"{kind}.{name}" for name in names if inspect.isfunction(getattr(named(kind), name, None))]
    return {
        "names": whirl.__all__,
        "members": members,
        "signatures": {path: parameters_of(named(path)) for path in calls},
        "commands": commands(),
        "prompt": sorted(COMMANDS),
    }
