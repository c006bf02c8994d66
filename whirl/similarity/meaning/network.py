"""Runs a model's ONNX graph on texts."""

import json
import mmap
import os
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whirl.columns.arrays import Ints
from whirl.errors import WhirlError, counted, quoted, suggestion
from whirl.similarity.meaning.hub import log, needing_extra
from whirl.support import runtime

Vectors = NDArray[np.float32]

_TEXTS_TOKENISED_AT_ONCE = 2**13
# A processor is fastest while a batch stays in its cache; other devices want much work at once.
_BATCH_TOKENS, _DEVICE_BATCH_TOKENS = 2**10, 2**15
# So that a book in one cell is not tokenised to its end.
_MOST_CHARACTERS_A_TOKEN = 64
_PROCESSOR = "CPUExecutionProvider"
_POOLED = "sentence_embedding"
_FATAL_ONLY = 4
_POOLINGS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}
_USUAL_LENGTH = 512
# A tokeniser with no limit states a huge one.
_LONGEST = 2**17


class OnnxModel:
    """Only texts with the same number of tokens share a batch, and each batch has one thread.

    With no padding and no divided sums, a text's vector is the same to the last bit in any company.
    """

    def __init__(self, folder: Path, graph: Path) -> None:
        with needing_extra():
            import onnxruntime
            from tokenizers import Tokenizer

        self._name, self._settings = quoted(str(folder)), read_settings(folder)
        providers = _providers(onnxruntime.get_available_providers())
        self._batch_tokens = _BATCH_TOKENS if providers == [_PROCESSOR] else _DEVICE_BATCH_TOKENS
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, _FATAL_ONLY
        try:
            self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
            self._session = onnxruntime.InferenceSession(str(graph), options, providers)
        except Exception as error:  # Neither library has a narrower class for all its errors.
            raise WhirlError(f"cannot load the model {self._name}: {error}") from None
        if _scales_by_batch(graph):
            self._batch_tokens = 1
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(self._settings.length)
        outputs = [output.name for output in self._session.get_outputs()]
        self._output = _POOLED if _POOLED in outputs else outputs[0]
        if self._settings.later_layers and self._output != _POOLED:
            raise WhirlError(
                f"the ONNX file of the model {self._name} lacks its {self._settings.later_layers[0]} layer",
                hint="export it whole: optimum-cli export onnx --library-name sentence_transformers",
            )
        # The prompt's own tokens, less the one that closes a text.
        is_skipped = self._settings.prompt and not self._settings.pools_prompt
        self._unpooled = len(self._tokens("")[0]) - 1 if is_skipped else 0

    def batches(self, texts: Sequence[str]) -> Iterator[tuple[Ints, Vectors]]:
        """Places among the texts, and their vectors."""
        cut = 0
        for part in runtime.slices(len(texts), _TEXTS_TOKENISED_AT_ONCE):
            tokens, are_cut = zip(*map(self._tokens, texts[part]), strict=True)
            cut += sum(are_cut)
            lengths = np.array([len(ids) for ids in tokens])
            batches = [
                alike[batch]
                for length in np.unique(lengths).tolist()
                for alike in [np.flatnonzero(lengths == length)]
                for batch in runtime.slices(len(alike), max(self._batch_tokens // max(length, 1), 1))
            ]
            inputs = [np.array([tokens[place] for place in batch], np.int64) for batch in batches]
            with closing(runtime.current().map(self._run, inputs)) as outcomes:
                for batch, vectors in zip(batches, outcomes, strict=True):
                    yield batch + part.start, vectors
        if cut:
            log.warning(
                f"cut {counted(cut, 'text')} of {len(texts):,} "
                f"at {self._settings.length:,} tokens, which is as many as the model reads"
            )

    def _tokens(self, text: str) -> tuple[list[int], bool]:
        """And whether the text was cut."""
        whole = text.strip()
        start = whole[: self._settings.length * _MOST_CHARACTERS_A_TOKEN]
        text = self._settings.prompt + start
        encoding = self._tokenizer.encode(text.lower() if self._settings.lowers_case else text)
        return encoding.ids, bool(encoding.overflowing) or len(start) < len(whole)

    def _run(self, ids: Ints) -> Vectors:
        known = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
            "position_ids": np.tile(np.arange(ids.shape[1]), (len(ids), 1)),
        }
        feed = {
            wanted.name: known[wanted.name] for wanted in self._session.get_inputs() if wanted.name in known
        }
        try:
            states: Vectors = self._session.run([self._output], feed)[0].astype(np.float32, copy=False)
        except Exception as error:
            raise WhirlError(f"cannot run the model {self._name}: {error}") from None
        if states.ndim == 2:
            return states
        return np.hstack([_pooled(states, mode, self._unpooled) for mode in self._settings.poolings])


def _pooled(states: Vectors, mode: str, first: int) -> Vectors:
    if mode in ("cls", "lasttoken"):
        return states[:, 0 if mode == "cls" else -1]
    kept = states[:, min(first, states.shape[1] - 1) :]
    pooled: Vectors
    if mode == "max":
        pooled = kept.max(axis=1)
    elif mode == "weightedmean":
        places = np.arange(1, states.shape[1] + 1, dtype=np.float32)[-kept.shape[1] :]
        pooled = np.average(kept, axis=1, weights=places)
    else:
        pooled = kept.sum(axis=1) / kept.shape[1] ** (1 if mode == "mean" else 0.5)
    return pooled


def _scales_by_batch(graph: Path) -> bool:
    """A model that quantises as it runs takes its scale from the whole batch, so each text must go alone."""
    with open(graph, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as whole:
        return whole.find(b"DynamicQuantize") >= 0


def _providers(available: list[str]) -> list[str]:
    named = os.environ.get("WHIRL_ONNX_PROVIDERS", "").replace(",", " ").split()
    for name in named:
        if name not in available:
            raise WhirlError(
                f"WHIRL_ONNX_PROVIDERS names {quoted(name)}, which this build of onnxruntime lacks",
                hint=suggestion("", available, "available providers"),
            )
    return named or [_PROCESSOR]


@dataclass(frozen=True)
class ModelSettings:
    """`length` is in tokens. `later_layers` follow the pooling, so only the graph itself can apply them."""

    length: int
    poolings: tuple[str, ...]
    prompt: str
    pools_prompt: bool
    lowers_case: bool
    later_layers: tuple[str, ...]


def read_settings(folder: Path) -> ModelSettings:
    """From the files that sentence-transformers writes."""
    try:
        return _settings(folder)
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise WhirlError(f"cannot read the settings of the model {quoted(str(folder))}: {error}") from None


def _settings(folder: Path) -> ModelSettings:
    def read(name: str) -> Any:
        return json.loads((folder / name).read_bytes()) if (folder / name).exists() else {}

    sentences, prompts = read("sentence_bert_config.json"), read("config_sentence_transformers.json")
    pooling = read("1_Pooling/config.json")
    length = (
        sentences.get("max_seq_length")
        or (read("tokenizer.json").get("truncation") or {}).get("max_length")
        or read("tokenizer_config.json").get("model_max_length", _USUAL_LENGTH)
    )
    modes = pooling.get("pooling_mode") or [mode for flag, mode in _POOLINGS.items() if pooling.get(flag)]
    poolings = (modes,) if isinstance(modes, str) else tuple(modes) or ("mean",)
    if unknown := set(poolings) - set(_POOLINGS.values()):
        raise ValueError(f"unknown pooling {unknown.pop()}")
    layers = (module["type"].rpartition(".")[2] for module in read("modules.json"))
    prompt_name = prompts.get("default_prompt_name")
    return ModelSettings(
        length=int(length) if length <= _LONGEST else _USUAL_LENGTH,
        poolings=poolings,
        prompt=prompts["prompts"][prompt_name] if prompt_name else "",
        pools_prompt=pooling.get("include_prompt", True),
        lowers_case=sentences.get("do_lower_case", False),
        later_layers=tuple(name for name in layers if name not in ("Transformer", "Pooling", "Normalize")),
    )
