import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
import transformers
from conftest import ODD, TICKETS, fit_encoder, tiny_model
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules
from sklearn.feature_extraction.text import TfidfVectorizer

import tadl
from tadl.compute import graph, subwords
from tadl.encoders import fasttext
from tadl.encoders.transformer import Transformer
from tadl.settings import presets
from tadl.storage import cache, hub
from tadl.text.language import languages
from tadl.text.words import words

TEXTS = TICKETS[:20] + ODD[:10]
THAI = ["ตั้งปลุกตอนเจ็ดโมงเช้าวันพรุ่งนี้", "วันนี้อากาศเป็นอย่างไรบ้าง", "เปิดเพลงโปรดของฉันหน่อย"]


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache/tadl/arrays.sqlite"


@cache.in_use()
def cached_rows(recipe, *arguments):
    return cache.cached_rows(lambda: recipe, *arguments)


@pytest.mark.parametrize("name", ["minilm", "multilingual"])
def test_float32_equals_sentence_transformers(name):
    texts = [*TEXTS, *THAI, " ".join(TICKETS)]
    expected = SentenceTransformer(presets.load("encoder", name)["source"]).encode(texts, normalize_embeddings=True)
    np.testing.assert_allclose(fit_encoder(name, precision="float32").encode(texts), expected, atol=2e-6)


def test_int8_is_close_and_independent_of_the_batch():
    encoder = fit_encoder("minilm", precision="int8")
    together = encoder.encode(TICKETS[:100])
    assert (together * fit_encoder("minilm", precision="float32").encode(TICKETS[:100])).sum(1).min() > 0.98
    np.testing.assert_array_equal(np.concatenate([encoder.encode([text]) for text in TICKETS[:100]]), together)


@pytest.mark.parametrize("kind", graph.FAMILIES)
def test_a_graph_gives_the_layers_of_the_torch_network(kind, tmp_path):
    folder = tiny_model(tmp_path, kind, initializer_range=0.2, num_hidden_layers=3)
    network = transformers.AutoModel.from_pretrained(folder)
    for name, weights in network.named_parameters():  # a new network's biases are 0 and its gains 1
        weights.data += torch.randn_like(weights) * (2 if "relative" in name else 0.1)
    network.save_pretrained(folder)
    ids = torch.randint(50, (2, 300))  # with the id of padding, and MPNet's farthest distances
    expected = [layer.detach().numpy() for layer in network(ids, output_hidden_states=True).hidden_states]
    for int8, tolerance in {False: 1e-5, True: 0.1}.items():
        layers = graph.graph_of(hub.Pretrained.pin(folder), int8, {}).map(np.stack, ids.tolist(), middle=True)
        assert abs(np.stack(layers, 1) - [expected[3], expected[2]]).mean() < tolerance


def test_int8_weights_cannot_saturate_on_any_cpu():
    """Without VNNI, two products of an unsigned byte and a weight are added in 16 bits."""
    made = onnx.load_from_string(graph.serialise(fit_encoder("minilm").pretrained, int8=True)).graph
    constants = {each.name: onnx.numpy_helper.to_array(each) for each in made.initializer}
    peaks = [abs(constants[node.input[1]]).max() for node in made.node if "MatMul" in node.op_type]
    assert len(peaks) == 24 and 2 * 255 * int(max(peaks)) < 2**15


@pytest.mark.parametrize("changes", [{"kind": "electra"}, {"hidden_act": "relu"}])
def test_a_model_without_a_graph_runs_in_torch(changes, tmp_path):
    folder = tiny_model(tmp_path, **changes)
    expected = SentenceTransformer(modules=[modules.Transformer(folder), modules.Pooling(32)])
    encoder = fit_encoder(folder, precision="int8")
    assert encoder.precision_ == "float32"
    np.testing.assert_allclose(encoder.encode(TEXTS), expected.encode(TEXTS, normalize_embeddings=True), atol=1e-5)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_a_model_that_was_saved_with_a_head_and_in_half_precision_is_read(dtype, tmp_path):
    folder = tiny_model(tmp_path, "roberta")
    expected = fit_encoder(folder).encode(TEXTS)
    transformers.AutoModelForMaskedLM.from_pretrained(folder, dtype=dtype).save_pretrained(folder)
    np.testing.assert_allclose(fit_encoder(folder).encode(TEXTS), expected, atol=0.01)


def test_a_transform_gets_float32_and_the_arithmetic_is_saved(tmp_path):
    assert tadl.Detector("knn", transform="zca").fit(TICKETS).pipeline_.encoder_.precision_ == "float32"
    tadl.Detector("knn", trainer={"accelerator": "cpu"}).fit(TICKETS).save(tmp_path)
    encoder = tadl.load(tmp_path).pipeline_.encoder_
    assert encoder.precision_ == "int8" and len(encoder.revision_) == 40


@pytest.mark.parametrize(
    ("preset", "kind", "side"),
    [
        ("e5", "xlm-roberta", "right"),
        ("llama", "llama", "right"),
        ("qwen3", "qwen3", "left"),
        ("qwen3_embedding", "qwen3", "left"),
        ("electra_small", "electra", "right"),
    ],
)
def test_presets_pool_as_a_padded_batch_does(preset, kind, side, tmp_path):
    folder = tiny_model(tmp_path, kind, side)
    encoder = fit_encoder(preset, source=folder)
    expected = SentenceTransformer(modules=[modules.Transformer(folder), modules.Pooling(32, encoder.pooling)])
    np.testing.assert_allclose(encoder.encode(TEXTS), expected.encode(TEXTS, normalize_embeddings=True), atol=1e-5)


def test_a_sentence_model_brings_its_own_pooling_and_dense_layer(tmp_path):
    parts = [modules.Transformer(tiny_model(tmp_path / "base")), modules.Pooling(32, "cls"), modules.Dense(32, 8)]
    SentenceTransformer(modules=parts).save(str(tmp_path / "model"))
    expected = SentenceTransformer(str(tmp_path / "model")).encode(TEXTS, normalize_embeddings=True)
    np.testing.assert_allclose(fit_encoder(str(tmp_path / "model")).encode(TEXTS), expected, atol=1e-5)


def test_a_local_encoder_needs_no_hub_and_may_not_change(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.snapshot_download", None)
    folder = tiny_model(tmp_path / "model")
    tadl.Detector("knn", folder).fit(TICKETS).save(tmp_path / "run")
    assert tadl.load(tmp_path / "run").decision_function(ODD).shape == (30,)
    tiny_model(tmp_path / "model", "electra")
    with pytest.raises(tadl.TadlError, match="has changed since the fit"):
        tadl.load(tmp_path / "run").decision_function(ODD)
    shutil.rmtree(folder)
    with pytest.raises(tadl.TadlError, match="no model folder"):
        tadl.load(tmp_path / "run").decision_function(ODD)


def test_a_models_own_code_is_never_run(tmp_path):
    config = Path(tiny_model(tmp_path / "model"), "config.json")
    config.write_text('{"model_type": "mine", "auto_map": {"AutoConfig": "mine.Config", "AutoModel": "mine.Model"}}')
    config.with_name("mine.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(tadl.TadlError, match="Cannot load"):
        tadl.Detector("knn", config.parent).fit(TICKETS)
    assert not (tmp_path / "ran").exists()


def test_an_unreachable_hub_gives_one_message(cli, monkeypatch):
    def unreachable(*arguments, **options):
        raise ConnectionError("no route")

    monkeypatch.setattr("huggingface_hub.snapshot_download", unreachable)
    assert "connection to the hub" in cli("train", "encoder=some/model", fails=True)


def test_the_cache_computes_each_text_once_and_stores_no_text(own_cache):
    asked = []

    def compute(texts):
        asked.extend(texts)
        return [np.full(4, len(text)) for text in texts]

    for recipe in ("one", "one", "two"):
        rows = cached_rows(recipe, ["secret", "text", "secret"], np.float32, compute)
        assert [row[0] for row in rows] == [6, 4, 6]
    assert asked == ["secret", "text"] * 2 and b"secret" not in own_cache.read_bytes()


def test_the_cache_is_bounded_under_parallel_writers_and_survives_damage(own_cache, monkeypatch):
    monkeypatch.setenv("TADL_CACHE_GB", "0.001")

    def job(number):
        return cached_rows(number, TEXTS, np.float32, lambda texts: [np.full(1000, number)] * len(texts))[0][0]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(job, range(40))) == list(range(40))
    assert own_cache.stat().st_size < 1.3 * 2**20
    assert sqlite3.connect(own_cache).execute("PRAGMA integrity_check").fetchone() == ("ok",)
    own_cache.write_bytes(b"damaged" * 100)
    assert job(7) == 7 and job(7) == 7
    assert cached_rows(7, TEXTS, np.float32, None)[0][0] == 7  # it is of use again


def test_a_damaged_entry_is_computed_again(own_cache):
    def ones():
        return cached_rows("recipe", ["text"], np.float32, lambda texts: [np.ones(500)])[0]

    whole = ones().tobytes()
    own_cache.write_bytes(own_cache.read_bytes().replace(whole, whole[:512] + bytes(512) + whole[1024:]))
    assert whole not in own_cache.read_bytes() and ones().tobytes() == whole and whole in own_cache.read_bytes()


def test_a_subclass_does_not_get_its_bases_cached_vectors():
    class Negated(Transformer):
        def _pooled(self, layers):
            return -super()._pooled(layers)

    with cache.in_use():
        np.testing.assert_array_equal(fit_encoder(Negated()).encode(TEXTS), -fit_encoder(Transformer()).encode(TEXTS))


def test_a_cache_limit_that_is_no_number_is_named(cli, monkeypatch):
    monkeypatch.setenv("TADL_CACHE_GB", "2GB")
    assert "TADL_CACHE_GB=2GB is not valid: it should be a valid number." in cli("train", fails=True)


def test_the_training_text_chooses_the_encoder(capsys):
    logs = [f"2026-01-{day:02} kubelet[{day}]: pod nginx-{day} oomkilled, restarting cgroup" for day in range(1, 30)]
    assert languages(TICKETS) == languages(logs) == ["en"] and languages(THAI) == ["other"]
    assert "de" in languages(TICKETS[:80] + ["Meine Bestellung ist leider noch nicht angekommen."] * 20)
    assert "multilingual" in fit_encoder("auto", THAI).source_ and "encoder is multilingual" in capsys.readouterr().out


def test_an_english_encoder_does_not_score_thai_silently(run):
    with pytest.warns(UserWarning, match="3 of the texts are in a script"):
        assert tadl.load(run).predict(THAI).all()


def test_static_embeddings_find_odd_texts(tmp_path):
    tadl.Detector("knn", "static").fit(TICKETS[:190]).save(tmp_path)
    assert tadl.load(tmp_path).predict(ODD).mean() > 0.5 > 3 * tadl.load(tmp_path).predict(TICKETS[190:]).mean()


def test_tfidf_equals_scikit_learns():
    encoder = fit_encoder("tfidf")
    expected = TfidfVectorizer(analyzer=words, vocabulary=encoder.words_).fit(TICKETS).transform(TEXTS)
    np.testing.assert_allclose(encoder.encode(TEXTS), expected.toarray(), atol=1e-6)


def test_ppmi_follows_its_formula():
    texts = ["a b c a", "b c d", "a d d c"]
    encoder, counts = fit_encoder("ppmi", texts, min_count=1, window=2), np.zeros((4, 4))
    for ids in ([ord(word) - 97 for word in text.split()] for text in texts):
        for at, left in enumerate(ids):
            for right in ids[at + 1 : at + 3]:
                counts[left, right] += 1
    counts += counts.T
    totals = 1 + counts.sum(1)
    ppmi = np.log(np.maximum(counts * totals.sum() / np.outer(totals, totals), 1))
    np.testing.assert_allclose(encoder.table_ @ encoder.table_.T, ppmi @ ppmi.T, atol=5e-3)


def test_fasttext_is_repeatable_small_and_takes_newlines(tmp_path, monkeypatch):
    monkeypatch.setenv("TADL_CACHE_GB", "0")
    first, second = (
        tadl.Detector("knn", tadl.FastText(epochs=3, dimensions=20)).fit(
            [text.replace(" ", space, 2) for text in TICKETS]
        )
        for space in (" ", "\n")
    )
    np.testing.assert_array_equal(first.decision_function(TEXTS), second.decision_function(TEXTS))
    assert first.pipeline_.encoder_.guess("reordering").any()
    first.save(tmp_path)
    assert (tmp_path / "arrays.safetensors").stat().st_size < 100_000


@pytest.mark.parametrize("model", ["cbow", "skipgram"])
def test_fasttexts_sums_take_the_steps_of_the_plain_algorithm(model):
    """Exactly so where words share no row. Word 0 comes twice."""
    random, words, rows = np.random.default_rng(0), np.array([0, 1, 2, 0, 3]), [[0, 4], [1], [2, 5, 6], [3]]
    inputs, outputs = (random.normal(size=(count, 8)).astype(np.float32) for count in (7, 4))
    weights = subwords.Weights(inputs.copy(), outputs.copy(), *fasttext._packed(rows))
    sentences = subwords.Sentences(words.astype(np.int32), np.array([0, 5]), np.full(5, 2), np.full(12, 3))
    subwords.learn(weights, sentences, model == "cbow", 0.1, 0.1)
    for place, word in enumerate(words):
        context = [rows[words[other]] for other in range(5) if 0 < abs(other - place) <= 2]
        for given in [sum(context, [])] if model == "cbow" else context:
            hidden, gradient = inputs[given].mean(0), 0
            for target, label in [(word, 1), *[(3, 0)] * subwords.NEGATIVES * int(word != 3)]:
                error = 0.1 * (label - 1 / (1 + np.exp(-hidden @ outputs[target])))
                gradient += error * outputs[target]
                outputs[target] += error * hidden
            np.add.at(inputs, given, gradient)
    np.testing.assert_allclose(np.vstack(weights[:2]), np.vstack([inputs, outputs]), atol=1e-4)


def test_a_missing_extra_names_its_install_command(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "fasttext", None)
    (tmp_path / "model.bin").touch()
    with pytest.raises(tadl.TadlError, match="pip install fasttext"):
        fit_encoder("vectors", source=tmp_path / "model.bin")


@pytest.mark.parametrize("header", ["", "3 2\n"])
def test_vector_files_with_and_without_a_header(header, tmp_path):
    (tmp_path / "words.vec").write_text(f"{header}order 1 0\nParcel 0 2 \nzebra 4 4\n")
    mean, weighted = (
        fit_encoder("vectors", source=tmp_path / "words.vec", pooling=pooling) for pooling in ("mean", "tfidf")
    )
    np.testing.assert_allclose(mean.encode(["Order parcel", "zebra unknown"]), [[0.5, 1], [2, 2]])
    assert weighted.encode(["order parcel"])[0, 1] > 1  # parcel is the rarer word


def test_a_fasttext_binary_is_read(tmp_path):
    from fasttext import load_model

    (tmp_path / "corpus.txt").write_text("\n".join(TICKETS).lower())
    script = (
        "import fasttext as f; f.train_unsupervised('corpus.txt', dim=8, thread=1, verbose=0).save_model('model.bin')"
    )
    subprocess.check_call([sys.executable, "-c", script], cwd=tmp_path)
    model = load_model(str(tmp_path / "model.bin"))
    np.testing.assert_allclose(
        fit_encoder("vectors", source=tmp_path / "model.bin").encode(["order"])[0], model["order"], atol=1e-3
    )


@pytest.mark.parametrize("model", ["lsa", "tonmf"])
def test_unseen_words_add_to_a_residual(model):
    plain, longer = tadl.Detector(model).fit(TICKETS).decision_function(["my order", "my order zebra quark"])
    assert longer > plain


@pytest.mark.parametrize(
    ("model", "encoder"), [("knn", "ppmi"), ("ocsvm", "tfidf"), ("lsa", "counts"), ("cvdd", "ppmi")]
)
def test_a_text_with_no_known_word_scores_finite_and_high(model, encoder):
    detector = tadl.Detector(model, encoder).fit(TICKETS)
    assert (
        np.isfinite(detector.decision_function(["qqq zzz", "!!!"])).all() and detector.predict(["qqq zzz", "!!!"]).all()
    )


@pytest.mark.parametrize("name", ["date", "electra"])
def test_ocsvm_on_learnt_representations(name, tmp_path, monkeypatch):
    detector = tadl.Detector("ocsvm", name, trainer={"max_steps": 3}).fit(TICKETS)
    assert (detector.pipeline_.encoder_.model_.rmd_weight == 0) == (name == "electra")
    detector.save(tmp_path)
    np.testing.assert_array_equal(tadl.load(tmp_path).decision_function(ODD), detector.decision_function(ODD))

    encoder = detector.pipeline_.encoder_
    fresh = encoder.model_.represent(ODD)
    with cache.in_use():
        encoder.encode(ODD)
        monkeypatch.setattr(encoder.model_, "represent", lambda texts: np.zeros_like(fresh))
        np.testing.assert_array_equal(encoder.encode(ODD), fresh)
        next(encoder.model_.net.parameters()).data += 1  # other weights must not find those vectors
        assert not encoder.encode(ODD).any()
