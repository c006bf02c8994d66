"""What all pages share. A page holds its own style and script, and its policy lets it load nothing else."""

import base64
import hashlib
from collections.abc import Sequence
from typing import TYPE_CHECKING

from whirl.errors import WhirlError, counted, printable
from whirl.formats.atomic import replacing, require_writable
from whirl.formats.paths import StrPath, extension_of, is_gzip_name, shown

if TYPE_CHECKING:
    from jinja2 import Environment


def check_page(path: StrPath) -> None:
    """Raise now what writing would raise after the work is done."""
    if extension_of(path) not in ("html", "htm") or is_gzip_name(path):
        raise WhirlError(f"cannot write a report to {shown(path)}: its name must end in .html")
    require_writable(path)


def write_page(name: str, scripts: Sequence[str], path: StrPath, **values: object) -> None:
    """Fill the template NAME.html, which gets NAME.css and the `scripts` after those of every page."""
    environment = _environment()
    style = "\n".join(_source(environment, f"{part}.css") for part in ("page", name))
    script = "\n".join(_source(environment, f"{part}.js") for part in ("page", *scripts))
    policy = (
        f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}; "
        "base-uri 'none'; form-action 'none'"
    )
    page = environment.get_template(f"{name}.html").render(values, style=style, script=script, policy=policy)
    with replacing(path) as stream:
        stream.write(page.encode())


def _environment() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        finalize=_as_text,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(counted=counted, format=format)
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    return environment


def _as_text(value: object) -> object:
    """Escaping leaves control characters, some of which would turn the rest of a line around."""
    return printable(value) if isinstance(value, str) and not hasattr(value, "__html__") else value


def _source(environment: "Environment", name: str) -> str:
    assert environment.loader is not None
    # A browser reads each line break as LF before it checks the digest.
    return environment.loader.get_source(environment, name)[0].replace("\r\n", "\n")


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
