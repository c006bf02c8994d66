"""Finds a model's files, and downloads them if need be."""

import logging
import mmap
import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

from whirl.errors import WhirlError, printable, quoted
from whirl.support import runtime

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
# So that every user gets the same scores, whenever they first download it.
_DEFAULT_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"

_GRAPHS = ("onnx/model.onnx", "model.onnx")
_TOKENIZER = "tokenizer.json"
_DEFAULT_SETTINGS = (_TOKENIZER, "tokenizer_config.json")
_SETTINGS = (
    *_DEFAULT_SETTINGS,
    "modules.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
    "1_Pooling/config.json",
)
# In ONNX's protobuf: a tensor's `external_data` with the key `location`, and then its value's length.
_LOCATION = re.compile(rb"\n\x08location\x12(?<=j.{12})([\x00-\x7f])", re.DOTALL)
_PLAIN_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_NO_TELEMETRY = ("ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY")

log = logging.getLogger("whirl")


@contextmanager
def needing_extra() -> Iterator[None]:
    """Import the extra's packages in here. They read their settings as they are imported."""
    for variable in _NO_TELEMETRY:
        os.environ.setdefault(variable, "1")
    try:
        yield
    except ImportError as error:
        raise WhirlError(
            f"matching by meaning needs the package {error.name or error}",
            hint='install it with: pip install "whirl-lang[meaning]"',
        ) from None


def folder_of(model: str) -> Path:
    """`model` is a folder, or `owner/name` on the Hugging Face Hub with an optional `@revision`."""
    is_free = runtime.current().allow_files
    if not is_free and not _PLAIN_NAME.fullmatch(model):
        raise _refusal()
    if is_free and os.path.isdir(folder := os.path.expanduser(model)):
        return Path(folder).absolute()
    if model.count("/") != 1 or model.startswith((".", "/", "~")):
        raise WhirlError(
            f"there is no model {quoted(model)}",
            hint=f"give a folder, or a name on the Hugging Face Hub such as {DEFAULT_MODEL}",
        )
    name, _, revision = model.partition("@")
    with needing_extra():
        import huggingface_hub as hub

    try:
        return _from_hub(name, revision or (_DEFAULT_REVISION if name == DEFAULT_MODEL else "main"))
    except WhirlError:
        raise
    except Exception as error:  # The client raises its own errors, the system's, and its HTTP library's.
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        hint = "check the name and the connection; without a network, give a folder that holds the model"
        if isinstance(error, hub.errors.RepositoryNotFoundError):
            hint = "check the name; for a gated or private model, get access on the Hub and set HF_TOKEN"
        raise WhirlError(f"cannot download the model {quoted(name)}: {reason}", hint=hint) from None


def files_in(folder: Path, name: str) -> list[Path]:
    """All that a model's vectors depend on. The graph is first."""
    graph = next((graph for graph in _GRAPHS if (folder / graph).is_file()), None)
    if graph is None or not (folder / _TOKENIZER).is_file():
        raise _not_exported(name)
    weights = _weights_of(folder, graph)
    for file in weights:
        if not (folder / file).is_file():
            raise WhirlError(f"the model {quoted(name)} lacks {quoted(file)}, which holds its weights")
    return [folder / file for file in (graph, *weights, *_SETTINGS) if (folder / file).is_file()]


def files_by_name(folder: Path, graph: Path) -> list[Path]:
    """Those that the fingerprint in a model of the first release covers. It knew weights by these names."""
    files = graph, Path(f"{graph}_data"), Path(f"{graph}.data"), *map(folder.joinpath, _SETTINGS)
    return [file for file in files if file.is_file()]


def _weights_of(folder: Path, graph: str) -> list[str]:
    """A large graph keeps its weights in other files, and names them."""
    names = _locations_in(folder / graph, (folder / graph).stat().st_mtime_ns)
    return [posixpath.normpath(posixpath.join(posixpath.dirname(graph), name)) for name in names]


@lru_cache(maxsize=8)
def _locations_in(graph: Path, changed_at: int) -> list[str]:
    if not graph.stat().st_size:
        return []
    with open(graph, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as whole:
        names = {whole[found.end() : found.end() + ord(found[1])] for found in _LOCATION.finditer(whole)}
    return sorted(name.decode(errors="replace") for name in names)


def _from_hub(name: str, revision: str) -> Path:
    """Other programs share the Hub's cache, and may have fetched only a part of the model."""
    import huggingface_hub as hub

    cached = _runnable_in_cache(name, revision)
    settings = _DEFAULT_SETTINGS if revision == _DEFAULT_REVISION else _SETTINGS
    # A file is known if it is cached, or if the Hub has said that there is none.
    unknown = [file for file in settings if hub.try_to_load_from_cache(name, file, revision=revision) is None]
    if cached and not unknown:
        return cached
    try:
        if not runtime.current().allow_files:
            raise _refusal()
        listed = hub.list_repo_files(name, revision=revision)
    except Exception:
        if cached is None:
            raise
        log.warning(
            f"the model {printable(name)} may be incomplete: the cache lacks {', '.join(unknown)}, "
            "and the Hub could not be asked for them"
        )
        return cached
    graph = next((graph for graph in _GRAPHS if graph in listed), None)
    if graph is None or _TOKENIZER not in listed:
        raise _not_exported(name)
    _download(name, revision, [file for file in (*settings, graph) if file in listed], "the model")
    folder = _folder_above(hub.hf_hub_download(name, graph, revision=revision), graph)
    weights = [file for file in _weights_of(folder, graph) if file in listed]
    _download(name, revision, weights, "the weights of")
    # So that the cache remembers these, and the next run needs no network.
    for file in set(settings).difference(listed):
        with suppress(hub.errors.HfHubHTTPError, hub.errors.EntryNotFoundError):
            hub.hf_hub_download(name, file, revision=revision)
    return folder


def _runnable_in_cache(name: str, revision: str) -> Path | None:
    import huggingface_hub as hub

    for graph in _GRAPHS:
        if isinstance(found := hub.try_to_load_from_cache(name, graph, revision=revision), str):
            with suppress(WhirlError):
                files_in(folder := _folder_above(found, graph), name)
                return folder
    return None


def _download(name: str, revision: str, files: Sequence[str], what: str) -> None:
    import huggingface_hub as hub

    plans = [hub.hf_hub_download(name, file, revision=revision, dry_run=True) for file in files]
    size = sum(plan.file_size or 0 for plan in plans if plan.will_download)
    stage = f"downloading {what} {printable(name)} ({size / 1e6:,.0f} MB), once"
    if size:
        log.warning(stage)
    for file in files:
        runtime.current().report(stage)
        hub.hf_hub_download(name, file, revision=revision)


def _folder_above(path: str, file: str) -> Path:
    return Path(path.removesuffix(os.path.normpath(file)))


def _refusal() -> WhirlError:
    return WhirlError(
        "this database does not let programs read a model's folder, or download one",
        hint="name a model that its host has downloaded or registered",
    )


def _not_exported(name: str) -> WhirlError:
    return WhirlError(
        f"the model {quoted(name)} has no model.onnx and tokenizer.json",
        hint="choose one that has, or export it: optimum-cli export onnx --model NAME FOLDER",
    )
