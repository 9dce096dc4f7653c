"""Agreement with the libraries, hubs and machines that tadl meets. A GPU and the hub's data sets are stood in for."""

import gzip
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from urllib.error import HTTPError

import numpy as np
import pandas as pd
import pytest
import torch
from conftest import ODD, ROOT, TICKETS, as_on_a_gpu, fit_encoder, tiny_model, word_salad
from huggingface_hub import constants
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules

import tadl
from tadl.compute import batching, hardware, networks
from tadl.data import corpora
from tadl.encoders import vector_file
from tadl.models import prompt
from tadl.settings import presets
from tadl.settings.config import data_config
from tadl.storage import hub

TEXTS = TICKETS[:20] + ODD[:10]


@pytest.mark.parametrize("pooling", ["mean", "cls", "max", "lasttoken"])
@pytest.mark.parametrize("include_prompt", [True, False])
@pytest.mark.parametrize("padded", [True, False])
def test_prompts_and_padding_equal_sentence_transformers(pooling, include_prompt, padded, tmp_path, monkeypatch):
    if padded:
        as_on_a_gpu(monkeypatch)
    parts = [modules.Transformer(tiny_model(tmp_path / "base")), modules.Pooling(32, pooling, include_prompt)]
    theirs = SentenceTransformer(modules=parts, prompts={"ask": "my order: "}, default_prompt_name="ask")
    theirs.save(folder := str(tmp_path / "model"))
    for given in (None, "query: ", ""):
        expected = theirs.encode(TEXTS, prompt=given, normalize_embeddings=True)
        np.testing.assert_allclose(fit_encoder(folder, prompt=given).encode(TEXTS), expected, atol=1e-5)


def test_a_prompt_is_taken_as_typed(cli):
    cli("train", "encoder=minilm", "encoder.prompt=query: ", "out=run")
    assert tadl.load("run").pipeline_.encoder_.prompt_ == "query: "


def test_a_gpu_gets_few_batches_with_little_padding():
    lengths = np.random.default_rng(0).integers(8, 512, 3000).tolist()
    batches = batching.plan_batches(lengths, networks.GPU_TOKENS, padded=True)
    assert sorted(row for batch in batches for row in batch) == list(range(3000))
    assert len(batches) < 1.6 * sum(lengths) / networks.GPU_TOKENS
    assert sum(len(batch) * lengths[batch[0]] for batch in batches) < 1.1 * sum(lengths)


def test_half_precision_keeps_the_rotary_frequencies(tmp_path):
    network = networks.load(hub.Pretrained.pin(tiny_model(tmp_path, "qwen3")), "AutoModel", "bfloat16")
    assert (network.embed_tokens.weight.dtype, network.rotary_emb.inv_freq.dtype) == (torch.bfloat16, torch.float32)


def test_grouped_heads_reach_the_kernel_repeated_and_give_the_same_vectors(monkeypatch):
    import transformers

    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "head_dim": 8, "vocab_size": 50}
    network = transformers.Qwen3Model(transformers.Qwen3Config(num_attention_heads=4, num_key_value_heads=2, **sizes))
    ids, lengths = torch.arange(12).reshape(2, 6), torch.tensor([6, 4])
    masks = (None, networks.mask_of(ids, lengths))
    before = [network(ids, mask).last_hidden_state for mask in masks]
    attend, calls = torch.nn.functional.scaled_dot_product_attention, []

    def noting(query, key, value, **options):
        calls.append((key.shape[1], options.get("enable_gqa", False)))
        return attend(query, key, value, **options)

    monkeypatch.setattr(torch.nn.functional, "scaled_dot_product_attention", noting)
    networks.repeat_grouped_heads(network)
    torch.testing.assert_close([network(ids, mask).last_hidden_state for mask in masks], before)
    assert calls == [(4, False)] * 2


def test_padding_changes_no_answer_of_an_encoder_and_decoder():
    import transformers

    config = transformers.T5Config(d_model=16, d_kv=8, d_ff=32, num_layers=1, num_heads=2, decoder_start_token_id=0)
    network, ids = transformers.T5ForConditionalGeneration(config).eval(), torch.arange(40).reshape(2, 20)
    alone = prompt._next_token_logits(network, ids[1:, :17], torch.tensor([17]))
    torch.testing.assert_close(prompt._next_token_logits(network, ids, torch.tensor([20, 17]))[1:], alone)


def test_a_causal_model_gives_logits_only_where_a_text_ends():
    import transformers

    network = transformers.GPT2LMHeadModel(transformers.GPT2Config(n_embd=16, n_layer=1, n_head=2)).eval()
    ids, lengths, widths = torch.arange(60).reshape(3, 20), torch.tensor([20, 17, 20]), []
    expected = torch.stack(
        [network(row[None, :length]).logits[0, -1] for row, length in zip(ids, lengths, strict=True)]
    )
    network.lm_head.register_forward_pre_hook(lambda _, hidden: widths.append(hidden[0].shape[1]))
    torch.testing.assert_close(prompt._next_token_logits(network, ids, lengths), expected)
    assert widths == [2]


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a torch that cannot use a GPU")
def test_a_gpu_that_torch_cannot_use_gives_way_to_the_cpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    hardware._works.cache_clear()
    with pytest.warns(UserWarning, match="cannot use the GPU"):
        assert tadl.Detector("knn").fit(TICKETS).pipeline_.encoder_.precision_ == "int8"


@pytest.mark.parametrize("kind", ["cuda", "mps"])
def test_a_gpu_is_chosen_unless_the_detector_asks_for_the_cpu(kind, tmp_path, monkeypatch):
    detector = tadl.Detector("ae", trainer={"accelerator": "cpu"}).fit(TICKETS)
    detector.save(tmp_path)
    monkeypatch.setenv("TADL_CACHE_GB", "0")
    monkeypatch.setattr(hardware, "_works", lambda each: each == kind)
    monkeypatch.setattr(torch.cuda if kind == "cuda" else torch.backends.mps, "is_available", lambda: True)
    assert hardware.device().type == kind
    assert tadl.Detector(trainer={"accelerator": "cpu"}).fit(TICKETS[:190]).adapt(ODD).explain(ODD[:1])
    np.testing.assert_array_equal(tadl.load(tmp_path).decision_function(ODD), detector.decision_function(ODD))


def test_a_full_gpu_gives_a_message(cli, monkeypatch):
    def full(*arguments):
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")

    monkeypatch.setattr(tadl.KNN, "fit", full)
    assert "trainer.accelerator=cpu" in cli("train", "model=knn", fails=True)


@pytest.fixture
def offline(tmp_path, monkeypatch):
    """An empty hub cache, and no connection."""
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.delenv("TADL_DATA_DIR", raising=False)

    def cached(repository):
        (tmp_path / "hub" / repository / "refs").mkdir(parents=True)
        (tmp_path / "hub" / repository / "refs/main").write_text("a" * 40)
        return tmp_path / "hub" / repository / "snapshots" / ("a" * 40)

    return cached


def test_offline_a_missing_file_is_not_taken_for_one_that_the_model_lacks(offline):
    snapshot = Path(tiny_model(offline("models--someone--half-cached")))
    with pytest.raises(tadl.TadlError, match="Cannot load 'someone/half-cached/modules.json'"):
        fit_encoder("someone/half-cached")
    (absent := snapshot.parent.parent / ".no_exist" / snapshot.name).mkdir(parents=True)
    for name in ("modules.json", "sentence_bert_config.json", "config_sentence_transformers.json"):
        (absent / name).touch()
    assert fit_encoder("someone/half-cached").pooling_ == "mean"


def test_nlp_adbench_loads_offline_after_a_download(offline, tmp_path, monkeypatch):
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.setattr("datasets.config.HF_UPDATE_DOWNLOAD_COUNTS", False)
    (folder := offline("datasets--kendx--NLP-ADBench") / "datasets/bbc").mkdir(parents=True)
    for split in ("train", "test"):
        rows = pd.DataFrame({"text": TICKETS[:4], "label": [0, 0, 0, 1]})
        rows.to_json(folder / f"bbc_{split}_data.jsonl", orient="records", lines=True)
    assert corpora.load_corpus(data_config("nlp_adbench_bbc")).test.text.tolist() == TICKETS[:4]


def test_a_pin_goes_only_to_its_own_repository(offline, monkeypatch):
    asked, rows = [], pd.DataFrame({"text": word_salad(70, 0), "category": [*range(7)] * 10})

    def load_dataset(name, subset, revision):
        asked.append(revision)
        return {"train": SimpleNamespace(to_pandas=lambda: rows)}

    monkeypatch.setattr("datasets.load_dataset", load_dataset)
    for changes in ({}, {"hub": "someone/else"}):
        assert len(corpora.load_corpus(data_config("masakhanews") | changes).classes) == 7
    assert len(asked[0]) == 40 and asked[1] is None


def test_newsgroups_come_from_a_copy_at_hand_or_else_from_the_hub(offline, tmp_path, monkeypatch):
    names = sorted(name for group in presets.load("data", "20newsgroups")["groups"].values() for name in group)

    def fetch(subset, data_home, download_if_missing=True):
        if Path(data_home, "copy").exists():
            return SimpleNamespace(data=["Subject: hi\n\nthe post\n-- \nme"] * 20, target=range(20))
        raise HTTPError("", 403, "Forbidden", {}, None) if download_if_missing else OSError("not there")

    monkeypatch.setattr("sklearn.datasets.fetch_20newsgroups", fetch)
    monkeypatch.setenv("SCIKIT_LEARN_DATA", str(tmp_path))
    monkeypatch.setattr("datasets.load_dataset", lambda *arguments, **options: 1 / 0)
    with pytest.raises(tadl.TadlError, match="403: Forbidden.* Check your connection, or put"):
        corpora.load_corpus(data_config("20newsgroups"))
    stripped = SimpleNamespace(to_pandas=lambda: pd.DataFrame({"text": "a post\n\nits end", "label_text": names}))
    monkeypatch.setattr("datasets.load_dataset", lambda *arguments, **options: {"train": stripped, "test": stripped})
    assert set(corpora.load_corpus(data_config("20newsgroups")).train.text) == {"a post\n\nits end"}
    (tmp_path / "copy").touch()
    assert set(corpora.load_corpus(data_config("20newsgroups")).train.text) == {"the post"}


def test_packed_vectors_are_read_and_a_missing_package_stops_a_download(tmp_path, monkeypatch):
    (tmp_path / "words.vec.gz").write_bytes(gzip.compress(b"2 2\norder 1 0\nparcel 0 2\n"))
    np.testing.assert_allclose(
        fit_encoder("vectors", source=tmp_path / "words.vec.gz").encode(["order parcel"]), [[0.5, 1]]
    )
    monkeypatch.setitem(sys.modules, "fasttext", None)
    monkeypatch.setattr(vector_file, "hf_hub_download", None)
    with pytest.raises(tadl.TadlError, match="pip install fasttext"):
        fit_encoder("vectors")


def test_the_demo_installs_no_extra():
    plan = subprocess.check_output(["make", "--dry-run", "--always-make", "demo"], cwd=ROOT, text=True)
    assert "--editable .\n" in plan and "[dev]" not in plan
