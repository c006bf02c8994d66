"""Embedding with the real model, on a few texts."""

import os
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner

from whirl import WhirlError
from whirl.shell.cli import main
from whirl.similarity.meaning.cache import VectorCache
from whirl.similarity.meaning.encoders import embed
from whirl.support.runtime import Runtime

TEXTS = [
    "my card never came",
    "when will the card be delivered?",
    "a recipe for soup",
    "IBM",
    "the soup is cold",
]


def in_new_process(code, **variables):
    return subprocess.run(
        [sys.executable, "-c", f"from whirl.similarity.meaning.encoders import embed\n{code}"],
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )


def test_vectors_are_units_and_close_for_close_meanings():
    vectors = embed([*TEXTS, None, " "])
    assert vectors.dtype == np.float32
    assert np.linalg.norm(vectors, axis=1) == pytest.approx([1, 1, 1, 1, 1, 0, 0], abs=1e-6)
    assert vectors[0] @ vectors[1] > 0.4 > 0.2 > vectors[0] @ vectors[2]
    assert embed([]).shape == (0, 384)


def test_each_text_is_embedded_once(embedded):
    first = embed(TEXTS + TEXTS)
    assert (embed(["new", *TEXTS])[1:] == first[:5]).all()
    assert sorted(embedded) == sorted([*TEXTS, "new"])


def test_a_vector_is_the_same_in_any_batch_and_on_any_thread(vector_cache):
    with Runtime(threads=2).active():
        together = embed(TEXTS)
    next(vector_cache.iterdir()).unlink()
    assert (np.vstack([embed([text]) for text in TEXTS]) == together).all()


def test_progress_is_reported():
    reports = []
    with Runtime(progress=lambda *report: reports.append(report)).active():
        embed(TEXTS)
    assert reports[-1] == ("embedding", 5, 5)


def test_a_damaged_cache_is_replaced(vector_cache, embedded):
    expected = embed(TEXTS)
    next(vector_cache.iterdir()).write_bytes(b"not a database" * 1000)
    assert (embed(TEXTS) == expected).all() and (embed(TEXTS) == expected).all()
    assert len(embedded) == 2 * len(TEXTS)


def test_a_cache_that_cannot_be_written_is_no_error(vector_cache):
    vector_cache.rmdir()
    assert embed(TEXTS).any(axis=1).all()


def test_processes_share_the_cache(vector_cache):
    code = """import sys, numpy
from whirl.similarity.meaning.cache import VectorCache
for n in range(20):
    VectorCache("m").add({text: numpy.full(3, n) for text in (f"{n}", f"{sys.argv[1]}{n}")})"""
    variables = os.environ | {"WHIRL_CACHE_DIR": str(vector_cache)}
    writers = [subprocess.Popen([sys.executable, "-c", code, name], env=variables) for name in "ab"]
    assert [writer.wait() for writer in writers] == [0, 0]
    [(places, vectors)] = VectorCache("m").batches(
        [f"{name}{n}" for name in ("", "a", "b") for n in range(20)]
    )
    assert len(places) == 60 and (vectors[:, 0] == places % 20).all()


def test_a_folder_is_followed_in_its_pooling_length_and_prompt(model_folder):
    usual = embed(["query: soup", "the soup"])
    assert (embed(["the soup"], model_folder()) == usual[1]).all()
    short = model_folder({"sentence_bert_config.json": {"max_seq_length": 4}})
    assert (embed(["the soup is cold"], short) == usual[1]).all()
    prompts = {"prompts": {"query": "query: "}, "default_prompt_name": "query"}
    assert (
        embed(["soup"], model_folder({"config_sentence_transformers.json": prompts}, "p")) == usual[0]
    ).all()
    first = model_folder({"1_Pooling/config.json": {"pooling_mode_cls_token": True}}, "first")
    assert 0.1 < embed(["the soup"], first)[0] @ usual[1] < 0.99


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"modules.json": [{"type": "sentence_transformers.models.Dense"}]}, "lacks its Dense layer"),
        ({"1_Pooling/config.json": {"pooling_mode": "odd"}}, "unknown pooling odd"),
        ({"sentence_bert_config.json": []}, "cannot read the settings"),
    ],
)
def test_settings_that_cannot_be_followed_are_refused(model_folder, settings, message):
    with pytest.raises(WhirlError, match=message):
        embed(TEXTS, model_folder(settings))


def test_bad_models_are_named(tmp_path, model_folder):
    with pytest.raises(WhirlError, match="there is no model"):
        embed(TEXTS, "./nowhere")
    with pytest.raises(WhirlError, match="cannot download the model"):
        embed(TEXTS, "not a/name")
    with pytest.raises(WhirlError, match=r"has no model\.onnx"):
        embed(TEXTS, tmp_path)
    (model := model_folder() / "model.onnx").unlink()
    model.write_text("version https://git-lfs")
    with pytest.raises(WhirlError, match="cannot load the model"):
        embed(TEXTS, model.parent)


def test_providers_are_passed_on(model_folder, monkeypatch):
    monkeypatch.setenv("WHIRL_ONNX_PROVIDERS", "CPUExecutionProvider,Abacus")
    with pytest.raises(WhirlError, match=r'(?s)names "Abacus".*CPUExecutionProvider'):
        embed(TEXTS, model_folder())


def test_offline_the_message_says_what_to_do(tmp_path):
    outcome = in_new_process("embed(['a'])", HF_HUB_OFFLINE="1", HF_HUB_CACHE=str(tmp_path))
    assert "cannot download the model" in outcome.stderr and "give a folder" in outcome.stderr


@pytest.mark.parametrize(("given", "expected"), [(None, "1 True"), ("0", "0 False")])
def test_telemetry_is_off_unless_the_user_says_otherwise(given, expected, monkeypatch, vector_cache):
    for name in ("ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY"):
        monkeypatch.delenv(name, raising=False)
        if given:
            monkeypatch.setenv(name, given)
    # The process ends just short of the import, so that nothing is sent in either case.
    code = """import os, sys
def stop(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        hubs = sys.modules["huggingface_hub"].constants.HF_HUB_DISABLE_TELEMETRY
        print(os.environ["ORT_DISABLE_TELEMETRY"], hubs, flush=True)
        os._exit(0)
sys.addaudithook(stop)
embed(["a"])"""
    embed(["a text that downloads the model"])
    assert in_new_process(code, WHIRL_CACHE_DIR=str(vector_cache)).stdout.strip() == expected


def test_the_texts_that_were_cut_are_counted_once(model_folder, caplog):
    short = model_folder({"sentence_bert_config.json": {"max_seq_length": 4}})
    texts = ["soup", "the soup", "the cold soup", "the soup is cold", "a" + " " * 300 + "soup"]
    embed(texts, short)
    embed(texts, short)
    assert caplog.messages == ["cut 3 texts of 5 at 4 tokens, which is as many as the model reads"]


def test_without_the_extra_the_message_says_what_to_do(monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(WhirlError, match=r"(?s)needs the package huggingface_hub.*whirl-lang\[meaning\]"):
        embed(TEXTS)


def test_a_function_gets_distinct_texts_by_length():
    calls = []
    vectors = embed(["ccc", "a", None, "ccc"], lambda texts: calls.append(texts) or [[3, 4]] * len(texts))
    assert calls == [["a", "ccc"]]
    assert vectors == pytest.approx(np.array([[0.6, 0.8], [0.6, 0.8], [0, 0], [0.6, 0.8]]))


@pytest.mark.parametrize("given", [[1, 2], [[1, 2]], [[1], [1, 2]], "ab", None, [[1], [np.nan]]])
def test_a_function_must_give_a_vector_for_each_text(given):
    with pytest.raises(WhirlError, match=r"row of numbers|missing, infinite"):
        embed(["a", "b"], lambda texts: given)


@pytest.mark.parametrize("flags", [[], ["--quiet"]])
def test_quiet_holds_for_the_notice_of_cut_texts(flags, caplog):
    query = f'T("{"soup " * 200}"). ?- T(t), t ~[meaning] "broth".'
    assert CliRunner().invoke(main, ["run", "-e", query, *flags]).exit_code == 0
    assert any("cut 1 text" in message for message in caplog.messages) == (not flags)
