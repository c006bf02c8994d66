"""How a model wants its texts cut and its tokens pooled, from the files that sentence-transformers writes."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from whirl.errors import WhirlError, quoted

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


@dataclass(frozen=True)
class Settings:
    """`length` is in tokens. `later_layers` follow the pooling, so only the graph itself can apply them."""

    length: int
    poolings: tuple[str, ...]
    prompt: str
    pools_prompt: bool
    lowers_case: bool
    later_layers: tuple[str, ...]


def read_settings(folder: Path) -> Settings:
    try:
        return _settings(folder)
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise WhirlError(f"cannot read the settings of the model {quoted(str(folder))}: {error}") from None


def _settings(folder: Path) -> Settings:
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
    return Settings(
        length=int(length) if length <= _LONGEST else _USUAL_LENGTH,
        poolings=poolings,
        prompt=prompts["prompts"][prompt_name] if prompt_name else "",
        pools_prompt=pooling.get("include_prompt", True),
        lowers_case=sentences.get("do_lower_case", False),
        later_layers=tuple(name for name in layers if name not in ("Transformer", "Pooling", "Normalize")),
    )
