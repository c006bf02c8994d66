"""`import` and `define`, which only say what else is to be read as written here."""

from dataclasses import fields, is_dataclass, replace

from whirl.errors import Source, Span
from whirl.syntax.nodes import Call, Define, Explain, Import, Name, Rule, Save, children
from whirl.syntax.parser import parse


def imported(statements, folder, seen):
    for statement in statements:
        if isinstance(statement, Import) and (path := (folder / statement.path.value).resolve()) not in seen:
            seen.add(path)
            inner = parse(Source(path.read_text(encoding="utf-8"), str(path), is_file=True))
            yield from imported(inner, path.parent, seen)
            yield from (
                each for each in inner if not isinstance(each, Save | Explain) and getattr(each, "head", True)
            )


def with_calls_written_out(statements):
    defines = {each.head.function.name: each for each in statements if isinstance(each, Define)}

    def written(node, given):
        if isinstance(node, tuple):
            return tuple(written(part, given) for part in node)
        if isinstance(node, Name):
            return given.get(node.name, node)
        if isinstance(node, Call) and (define := defines.get(node.function.name)):
            names = [name.name for name in children(define.head)]
            body = written(define.body[0], dict(zip(names, written(children(node), given), strict=True)))
            return replace(body, span=node.span)
        if not is_dataclass(node) or isinstance(node, Span):
            return node
        parts = (field.name for field in fields(node) if field.name != "function")
        return replace(node, **{part: written(getattr(node, part), given) for part in parts})

    kept = (each for each in statements if not isinstance(each, Define))
    return [written(each, {}) if isinstance(each, Rule) else each for each in kept]
