"""Finds the folder that holds a model's files, and downloads them if need be."""

import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from whirl.errors import WhirlError, printable, quoted
from whirl.support import runtime

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
# So that every user gets the same scores, whenever they first download it.
_DEFAULT_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"

GRAPHS = ("onnx/model.onnx", "model.onnx")
# A large graph keeps its weights in a file beside it.
WEIGHTS_ENDINGS = ("_data", ".data")
SETTINGS = (
    "tokenizer.json",
    "tokenizer_config.json",
    "modules.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
    "1_Pooling/config.json",
)
_PLAIN_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
EXPORT_HINT = "choose one that has, or export it: optimum-cli export onnx --model NAME FOLDER"


@contextmanager
def needing_extra() -> Iterator[None]:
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
    revision = revision or (_DEFAULT_REVISION if name == DEFAULT_MODEL else "main")
    with needing_extra():
        import huggingface_hub as hub

    try:
        for graph in GRAPHS:
            if isinstance(found := hub.try_to_load_from_cache(name, graph, revision=revision), str):
                return Path(found.removesuffix(os.path.normpath(graph)))
        if not is_free:
            raise _refusal()
        return _download(name, revision)
    except WhirlError:
        raise
    except Exception as error:  # The client raises its own errors, the system's, and its HTTP library's.
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        raise WhirlError(
            f"cannot download the model {quoted(name)}: {reason}",
            hint="check the name and the connection; without a network, give a folder that holds the model",
        ) from None


def _refusal() -> WhirlError:
    return WhirlError(
        "this database does not let programs read a model's folder, or download one",
        hint="name a model that its host has downloaded or registered",
    )


def _download(name: str, revision: str) -> Path:
    """The graph comes last, so a folder that has it is whole."""
    import huggingface_hub as hub

    listed = hub.list_repo_files(name, revision=revision)
    graph = next((graph for graph in GRAPHS if graph in listed), None)
    if graph is None or SETTINGS[0] not in listed:
        raise WhirlError(f"the model {quoted(name)} has no model.onnx and tokenizer.json", hint=EXPORT_HINT)
    files = [file for file in (*SETTINGS, *(graph + end for end in WEIGHTS_ENDINGS), graph) if file in listed]
    size = sum(
        hub.hf_hub_download(name, file, revision=revision, dry_run=True).file_size or 0 for file in files
    )
    stage = f"downloading the model {printable(name)} ({size / 1e6:,.0f} MB), once"
    logging.getLogger("whirl").warning(stage)
    for file in files:
        runtime.current().report(stage)
        path = hub.hf_hub_download(name, file, revision=revision)
    return Path(path.removesuffix(os.path.normpath(graph)))
