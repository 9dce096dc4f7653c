import csv
import os
import string
import tempfile
from functools import cache
from pathlib import Path

# Before torch and wandb are imported: the tests run side by side, and nothing may leave the machine.
os.environ |= {
    "OMP_NUM_THREADS": "1",
    "WANDB_MODE": "offline",
    "WANDB_ERROR_REPORTING": "false",
    "WANDB_SILENT": "true",
}
os.environ["XDG_CACHE_HOME"], os.environ["HF_HOME"] = (
    os.environ.setdefault("TADL_TEST_CACHE", tempfile.mkdtemp(prefix="tadl-tests-")),
    os.environ.get("HF_HOME", str(Path(os.environ.get("XDG_CACHE_HOME", "~/.cache"), "huggingface").expanduser())),
)
if corpora := os.environ.get("TADL_DATA_DIR"):
    os.environ["TADL_DATA_DIR"] = str(Path(corpora).resolve())

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

from tadl.cli import main
from tadl.component import Context, build
from tadl.compute import batching, graph
from tadl.data import reader
from tadl.settings.config import data_config
from tadl.storage.cache import in_use as cache_in_use

settings.register_profile("seeded", derandomize=True, max_examples=30, deadline=None, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent
_SAMPLE = pd.concat(pd.read_csv(ROOT / f"tadl/data/sample/{split}.csv") for split in ("train", "test"))
TICKETS = _SAMPLE.text[_SAMPLE.label == "ticket"].tolist()
ODD = _SAMPLE.text[_SAMPLE.label == "odd"].tolist()

needs_corpora = pytest.mark.skipif(not Path(corpora or "-", "agnews").is_dir(), reason="needs TADL_DATA_DIR")


def pytest_unconfigure(config):
    if not hasattr(config, "workerinput"):
        import shutil

        shutil.rmtree(os.environ["TADL_TEST_CACHE"], ignore_errors=True)


def word_salad(count, seed):
    """As many independent texts from one distribution as a test of error rates needs."""
    random, words = np.random.default_rng(seed), np.array(" ".join(TICKETS).split())
    return [" ".join(random.choice(words, random.integers(6, 14))) for _ in range(count)]


@cache
def repetitive(count, seed, repeated=100):
    """Independent draws from new texts and from odd ones that repeat by Zipf's law: whole, nearly, or with a number."""
    random = np.random.default_rng(seed)
    odd_words = np.array(["".join(letters) for letters in random.choice(list(string.ascii_lowercase), (3000, 6))])
    pool = [" ".join(random.choice(odd_words, 12)) for _ in range(repeated)]
    endings = [lambda: "", lambda: "", lambda: f" {random.choice(odd_words)}", lambda: f" #{random.integers(1000)}"]
    zipf = np.arange(1, repeated + 1) ** -random.uniform(0, 1)
    ranks, share = random.choice(repeated, count, p=zipf / zipf.sum()), random.uniform(0.1, 0.3)
    return [
        pool[rank] + endings[(rank + seed) % 4]() if random.random() < share else new
        for rank, new in zip(ranks, word_salad(count, seed), strict=True)
    ]


def fit_encoder(name, texts=TICKETS, **settings):
    encoder = build("encoder", name, **settings)
    encoder.fit(texts, Context())
    return encoder


def as_on_a_gpu(monkeypatch):
    """Networks run in torch, on padded batches."""
    plan = batching.plan_batches
    monkeypatch.setattr(graph, "can_make", lambda *arguments, **options: False)
    monkeypatch.setattr(batching, "plan_batches", lambda lengths, most, padded: plan(lengths, most, padded=True))


def clusters(count, seed=0, width=16):
    """Normal rows round four centres, and a tenth as many rows between them."""
    random, centres = np.random.default_rng(seed), np.random.default_rng(99).normal(size=(4, width)) * 2
    normal = centres[random.integers(4, size=count)] + random.normal(size=(count, width))
    return normal.astype(np.float32), random.normal(size=(count // 10, width)).astype(np.float32) * 1.6


def write_csv(path, rows, encoding="utf-8", **dialect):
    with Path(path).open("w", newline="", encoding=encoding) as file:
        csv.writer(file, **dialect).writerows(rows)
    return path


def texts_of(path, **settings):
    table = reader.open_table(data_config(str(path)) | settings)
    return [table.text_of(row) for row in table.rows()]


def read_csv(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def cached_vectors():
    """For tests that score the same texts again and again, and are not about how those are encoded."""
    with cache_in_use():
        yield


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs the command in an empty folder. Returns what it printed, or with `fails` its one-line error."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, fails=False):
        capsys.readouterr()
        code = main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        assert code == (2 if fails else 0), printed.err
        if fails:
            assert printed.err.count("\n") == 1
        return printed.err if fails else printed.out

    return run


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    """A default detector, trained from a file that has only a text column."""
    folder = tmp_path_factory.mktemp("default")
    data = write_csv(folder / "tickets.csv", [["text"], *([text] for text in TICKETS[:190])])
    assert main(["train", f"data={data}", f"out={folder / 'run'}"]) == 0
    data.unlink()
    return folder / "run"


@pytest.fixture(scope="session")
def bundle(run):
    assert main(["export", f"run={run}", f"out={run.with_name('bundle')}"]) == 0
    return run.with_name("bundle")


@pytest.fixture
def data_dir(tmp_path, monkeypatch):
    """Tiny stand-ins for the named sets, in which each class has words of its own."""
    from tadl.settings import presets

    def write(name, labels, rows, **more):
        (tmp_path / "sets" / name).mkdir(parents=True)
        for seed, split in enumerate(("train", "test")):
            chosen = [labels[row % len(labels)] for row in range(rows)]
            markers = ["".join(filter(str.isalpha, label)) for label in chosen]
            texts = [f"{mark} {mark}s {text}" for mark, text in zip(markers, word_salad(rows, seed), strict=True)]
            extra = {column: [values[row % len(values)] for row in range(rows)] for column, values in more.items()}
            pd.DataFrame({"text": texts, "label": chosen, **extra}).to_parquet(
                tmp_path / "sets" / name / f"{split}.parquet"
            )

    write("agnews", ["scitech", "business", "world", "sports"], 320)
    write(
        "20newsgroups",
        [name for group in presets.load("data", "20newsgroups")["groups"].values() for name in group],
        400,
    )
    for language in ("en", "it"):
        write(
            f"massive_{language}",
            [f"intent{number:02}" for number in range(60)],
            300,
            scenario=list("abcdefghijklmnopqr"),
        )
    monkeypatch.setenv("TADL_DATA_DIR", str(tmp_path / "sets"))
    return tmp_path / "sets"


def tiny_model(folder, kind="bert", padding_side="right", **changes):
    """A random transformer of a real architecture, with a tokenizer learnt on the sample."""
    import torch
    import transformers
    from tokenizers.processors import TemplateProcessing

    from tadl.text.vocabulary import learn_wordpiece

    tokenizer = learn_wordpiece(TICKETS + ODD)
    tokenizer.post_processor = TemplateProcessing("[CLS] $A [SEP]", special_tokens=[("[CLS]", 2), ("[SEP]", 3)])
    options = {"pad_token": "[PAD]", "unk_token": "[UNK]", "padding_side": padding_side, "model_max_length": 64}
    options |= {"cls_token": "[CLS]", "sep_token": "[SEP]", "eos_token": "[SEP]"}
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, **options).save_pretrained(folder)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
    sizes |= {"num_key_value_heads": 2, "head_dim": 16} if kind in ("llama", "qwen3") else {}
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(
        kind, vocab_size=tokenizer.get_vocab_size(), pad_token_id=0, **sizes | changes
    )
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    return str(folder)


@cache
def tiny_transformer():
    return tiny_model(tempfile.mkdtemp(dir=os.environ["TADL_TEST_CACHE"]))


@cache
def tiny_language_model():
    return tiny_model(tempfile.mkdtemp(dir=os.environ["TADL_TEST_CACHE"]), "llama", tie_word_embeddings=True)
