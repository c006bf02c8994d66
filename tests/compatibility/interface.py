"""Describes the public names and the commands as plain data."""

import dataclasses
import inspect
from pkgutil import resolve_name

import click

import whirl
from whirl.shell.cli import main
from whirl.shell.repl.commands import COMMANDS

# Public, since public calls return them.
_RETURNED = (
    "whirl.database:RelationInfo",
    "whirl.errors:Span",
    "whirl.explanations.structure:Derivation",
    "whirl.explanations.structure:RowMatch",
    "whirl.explanations.structure:TextMatch",
    "whirl.result:Outputs",
    "whirl.tasks.matched:Matched",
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
    named = {f"whirl {name}": command for name, command in main.commands.items()}
    return {name: flags_of(command) for name, command in {"whirl": main, **named}.items()}


def described():
    public = {f"whirl:{name}": getattr(whirl, name) for name in whirl.__all__}
    things = public | {path: resolve_name(path) for path in _RETURNED}
    homes = {f"{whirl._HOMES.get(name, 'whirl.errors')}:{name}": f"whirl:{name}" for name in whirl.__all__}
    members = {path: members_of(thing) for path, thing in things.items() if inspect.isclass(thing)}
    calls = [path for path in public if path not in members or path.partition(":")[2] in _MADE_BY_USERS]
    for path, names in members.items():
        methods = (name for name in names if inspect.isfunction(getattr(things[path], name, None)))
        calls += [f"{path}.{name}" for name in methods]
    return {
        "homes": homes,
        "members": members,
        "signatures": {path: parameters_of(resolve_name(path)) for path in calls},
        "commands": commands(),
        "prompt": sorted(COMMANDS),
    }
