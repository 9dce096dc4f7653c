"""Named data sets and their splits."""

import numpy as np
import pandas as pd
import pytest
from conftest import ODD, TICKETS, needs_corpora, word_salad, write_csv
from sklearn.datasets import _twenty_newsgroups as scikit_learns

from tadl.data import newsgroups
from tadl.data.splits import load_split
from tadl.settings import presets
from tadl.settings.config import configure
from tadl.text.cleaning import clean


def split(cleaning=None, **overrides):
    return load_split(configure({key.replace("__", "."): value for key, value in overrides.items()}), cleaning)


def test_cleaning_follows_the_paper():
    assert clean("The U.S. firm's 3rd-quarter profits rose 12%!", "english") == "firm quarter profits rose"
    assert (
        clean("Diplôme d'État de l'éducateur spécialisé, niveau 2", "french")
        == "diplome etat educateur specialise niveau"
    )


@pytest.mark.parametrize("normal_class", ["2", "business", "Business", ["business"]])
def test_normal_class_by_name_or_index(normal_class, data_dir):
    split(data="agnews", normal_class="sports")  # must not linger in any cache
    rows = split(data="agnews", normal_class=normal_class)
    assert {text.split()[0] for text in rows.train} == {"business"} and len(rows.train) == 80
    assert [not text.startswith("business") for text in rows.test.texts] == rows.test.anomalous.tolist()


def test_contamination_and_validation_are_drawn_from_training_rows(data_dir):
    rows = split(data="agnews", normal_class="0,1", contamination=0.2, validation=0.25)
    normal = sum(text.startswith(("world", "sports")) for text in rows.train)
    assert len(rows.train) == int(normal / 0.8) and len(rows.validation.texts) == 80
    parts = [set(rows.corpus), set(rows.validation.texts), set(rows.test.texts)]
    assert set(rows.train) < parts[0] and len(set.union(*parts)) == sum(map(len, parts))


def test_a_labelled_file_is_split_with_copies_together(tmp_path):
    rows = [
        ["body", "kind"],
        *([text, kind] for text in TICKETS for kind in ("ham", "Ham ")),
        *([text, "1"] for text in ODD),
    ]
    made = split(data=str(write_csv(tmp_path / "a.csv", rows)), data__label_column="KIND", normal_class="ham")
    assert not set(made.train) & set(made.test.texts) and set(made.train) < set(TICKETS)
    assert made.test.anomalous.sum() == 30 and len(made.train) + len(made.test.texts) == 510


@pytest.mark.parametrize("name", [name for name in presets.names("data") if presets.load("data", name).get("resplit")])
def test_each_mteb_task_loads_from_the_hubs_layout(name, tmp_path, monkeypatch):
    import datasets

    monkeypatch.delenv("TADL_DATA_DIR", raising=False)
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)
    data = presets.load("data", name)
    language = data["languages"][-1]
    subset = (data["subsets"] or {}).get(language, language if len(data["languages"]) > 1 else "default")
    labels = [row % (2 + max(*data["normal"], *data["anomalous"])) for row in range(600)]
    texts = [f"{label} {text}" for label, text in zip(labels, word_salad(600, 0), strict=True)]
    (tmp_path / subset).mkdir()
    pd.DataFrame({data["text_column"]: texts, data["label_column"]: labels}).to_parquet(
        tmp_path / subset / "train-0.parquet"
    )
    card = f"---\nconfigs:\n- config_name: {subset}\n  data_files:\n  - split: train\n    path: {subset}/train-*\n---\n"
    (tmp_path / "README.md").write_text(card)
    rows = split(data=name, data__hub=str(tmp_path), data__language=language)
    normal, anomalous = (set(range(first, last + 1)) for first, last in (data["normal"], data["anomalous"]))
    assert {int(text.split()[0]) for text in rows.train} <= normal
    assert all(
        int(text.split()[0]) in (anomalous if odd else normal)
        for text, odd in zip(rows.test.texts, rows.test.anomalous, strict=True)
    )
    assert 0 < rows.test.anomalous.mean() < 1


def test_nlp_adbench_loads_from_the_hubs_layout(tmp_path, monkeypatch):
    import datasets

    monkeypatch.delenv("TADL_DATA_DIR", raising=False)
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)
    (folder := tmp_path / "hub/datasets/bbc").mkdir(parents=True)
    for name, texts, labels in (("train", TICKETS[:9], [0] * 9), ("test", ODD[:3], [0, 1, 1])):
        pd.DataFrame({"text": texts, "label": labels}).to_json(
            folder / f"bbc_{name}_data.jsonl", orient="records", lines=True
        )
    rows = split(data="nlp_adbench_bbc", data__hub=str(tmp_path / "hub"))
    assert rows.train == TICKETS[:9] and rows.test.anomalous.tolist() == [False, True, True]


def test_rncp_is_read_from_the_authors_file(tmp_path):
    rows = [
        ["", "text_certifications", "Categorie"],
        *([row, f"Diplôme métier {row % 16 + 1}", row % 16 + 1] for row in range(320)),
    ]
    made = split("french", data="rncp", data__path=str(write_csv(tmp_path / "rncp.csv", rows)), normal_class="defense")
    assert made.train == ["Diplôme métier 2"] * 15 and len(made.test.texts) == 80


@needs_corpora
@pytest.mark.parametrize(
    ("name", "language", "rows"),
    [
        ("massive_intent", "it", 7908),
        ("massive_scenario", "en", 6875),
        ("massive_scenario", "it", 6519),
        ("massive_scenario", "pt", 6642),
        ("massive_scenario", "th", 4404),
        ("banking77", "en", 6192),
        ("nlp_adbench_bbc", "en", 1785),
    ],
)
def test_row_counts_are_the_papers(name, language, rows):
    made = split(data=name, data__language=language)
    assert len(made.train) + len(made.test.texts) == rows


@needs_corpora
def test_newsgroups_lose_their_headers_and_have_the_papers_sizes():
    sizes = [split("english", data="20newsgroups", normal_class=name).train for name in ("misc", "comp")]
    assert [len(texts) for texts in sizes] == [577, 2857]
    assert sum("Subject:" in text for text in sizes[0]) < 10


@needs_corpora
def test_the_french_path(cli):
    cli(
        "train",
        "model=ocsvm",
        "model.kernel=linear",
        "encoder=ppmi",
        "data=massive_fr",
        "data.clean=french",
        "normal_class=weather_query",
        "out=run",
    )
    assert pd.read_json("run/metrics.json", typ="series").auroc > 0.8


def test_newsgroup_posts_are_stripped_as_scikit_learn_strips_them():
    random = np.random.default_rng(0)
    lines = ["", " ", "--", " -- ", "a line", "> quoted", "| too", "Ann writes:", "In article 5", "she said: no", "- x"]
    posts = [f"Subject: hi\n\n{chr(10).join(random.choice(lines, random.integers(9)))}" for _ in range(500)]
    bodies = map(scikit_learns.strip_newsgroup_footer, map(scikit_learns.strip_newsgroup_header, posts))
    assert newsgroups.bodies(pd.Series(posts)).tolist() == [*map(scikit_learns.strip_newsgroup_quoting, bodies)]
