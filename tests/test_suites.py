"""A suite's selection, tables and figures. The jobs' results are made up."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tadl.experiments import averaging, comparison, critical_difference, jobs, plan, tables
from tadl.settings import presets

SUITE = """
grids:
  - data: agnews
    normal_class: each
    post: {none: {transform: none}, zca: {transform: zca}}
    encoder: [minilm, mpnet]
    method: {knn: {model: knn, model.k: [1, 2]}, lof: {model: lof}, ae: {model: ae}}
tables:
  - {title: By post, rows: [encoder], columns: post, published: {minilm: [12.3]}}
  - {title: By method, rows: [method], columns: post}
  - {title: Duel, rows: [method], paired_test: [knn]}
figures: [{name: ranks, title: Ranks, kind: ranks, x: method}]
"""


@pytest.fixture
def benchmark(cli, monkeypatch):
    def made_up(config, save):
        model = config["names"]["model"]
        ran.append(config)
        auroc = {"knn": 0.9, "lof": 0.6, "ae": 0.6}.get(model, 0.1)
        return {"status": "done", "auroc": auroc, "train_rows": 9, "held_out": 0.2 * (model == "ae")}

    def run(*choices):
        cli("benchmark", "suite=mine.yaml", "out=results", *choices)
        return Path("results/results.md").read_text()

    run.ran = ran = []
    monkeypatch.setattr(jobs, "run_job", made_up)
    Path("mine.yaml").write_text(SUITE)
    return run


def test_a_published_figure_stands_only_beside_the_same_experiment(benchmark):
    assert "(12.3)" not in benchmark("normal_class=world")
    assert "(12.3)" not in benchmark("method=knn,lof")
    assert "75.0‡ (12.3)" in benchmark()
    with_added = benchmark("add=gmm")
    assert "75.0‡ (12.3)" in with_added and "| gmm" in with_added
    limited = benchmark("data.limit=50")
    assert "(12.3)" not in limited and "data.limit=50" in limited


@pytest.mark.parametrize(("model", "count"), [("date", 4), ("cvdd", 8)])
def test_an_added_model_leaves_out_the_parts_that_it_cannot_use(model, count, benchmark):
    assert f"| {model}" in benchmark(f"add={model}", f"method={model}")
    assert len(benchmark.ran) == count and {config["names"]["transform"] for config in benchmark.ran} == {"none"}


def test_a_setting_selects_only_among_the_jobs_that_have_it(benchmark):
    benchmark("model.k=1", "post=none", "encoder=minilm", "normal_class=world")
    benchmark("model.k=1", "post=none", "encoder=minilm", "normal_class=world", "method=knn,ae")
    assert [config["names"]["model"] for config in benchmark.ran] == ["knn", "ae"]


def test_a_setting_that_no_named_job_has_is_set_for_them(benchmark):
    benchmark("method=lof", "model.k=7")
    assert {config["model"]["k"] for config in benchmark.ran} == {7}


def test_a_value_that_the_others_rule_out_gets_one_warning(cli):
    printed = cli("benchmark", "suite=fihey2026", "data=banking77", "encoder=xlmr", "method=knn,fusion", "dry_run=true")
    assert printed.count("no job with method=fusion") == 1 and "8 jobs: 0 done" in printed


def test_own_categories_reach_only_the_methods_that_learn_from_them(tmp_path):
    (tmp_path / "a.csv").touch()
    own = {"data": [str(tmp_path / "a.csv")], "normal_class": ["ok"], "data.category_column": ["queue"]}
    selected = plan.plan(presets.load("suite", "leaderboard"), own).selected
    columns = {job.labels["method"]: job.config["data"]["category_column"] for job in selected}
    assert columns["fusion"] == columns["msp"] == "queue"
    assert columns["knn"] is columns["fusion without categories"] is None


def test_a_figures_points_are_means_over_the_same_tasks():
    jobs = {"heads": [1, 1, 2, 2, 3, 3], "normal_class": list("ababab"), "auroc": [0.9, 0.1, 0.8, None, None, None]}
    results = pd.DataFrame(jobs).assign(status="done", seed=0, train_rows=9)
    rows = averaging.figure_rows(results, {"x": "heads"})
    assert rows.value.tolist() == pytest.approx([90, 80]) and rows.is_partial.all()
    assert not averaging.figure_rows(results[:2], {"x": "heads"}).is_partial.any()


def test_ranks_need_no_hue_but_something_to_rank():
    results = pd.DataFrame({"method": ["a", "b"], "auroc": [0.6, 0.9]}).assign(status="done", seed=0, train_rows=9)
    assert averaging.figure_rows(results, {"x": "method", "rank": True}).value.tolist() == [2, 1]
    assert averaging.figure_rows(results[:1], {"x": "method", "rank": True}).empty


def test_a_figure_goes_with_the_jobs_that_it_showed(benchmark):
    benchmark("post=none", "encoder=minilm")
    assert len(list(Path("results/figures").iterdir())) == 2
    benchmark("post=none", "encoder=minilm", "method=knn", "calibration=0")
    assert not list(Path("results/figures").iterdir())


def test_a_dry_run_counts_and_writes_nothing(benchmark, cli):
    assert "16 jobs: 0 done before, 16 to run" in cli("benchmark", "suite=mine.yaml", "method=lof", "dry_run=true")
    assert [path.name for path in Path().iterdir()] == ["mine.yaml"] and not benchmark.ran


def test_only_selected_jobs_are_configured_and_earlier_ones_still_count(benchmark, monkeypatch):
    benchmark("method=lof", "launcher=local")
    identified, identity = [], jobs.identity
    monkeypatch.setattr(jobs, "identity", lambda config: identified.append(config) or identity(config))
    assert "| lof" in benchmark("method=ae") and len(identified) == 32


def test_the_output_is_fit_to_print(benchmark):
    assert "| knn      | lof          | +30.0" in benchmark()
    latex = Path("results/results.tex").read_text()
    assert r"knn & \textbf{90.0} & \textbf{90.0} \\" in latex and r"\label{tab:by-method}" in latex and latex.isascii()
    assert b"/Type3" not in Path("results/figures/ranks.pdf").read_bytes()


def results_of(**columns):
    return pd.DataFrame(columns).assign(data="x", seed=0, status="done")


def test_classes_are_weighted_and_the_oracle_picks_one_value_a_data_set():
    rows = results_of(
        normal_class=[*"ababa"], nu=[1, 1, 2, 2, 3], auroc=[0.9, 0.5, 0.7, 0.8, 1], train_rows=[3, 1] * 2 + [3]
    )
    spec = {"title": "", "names": {}, "rows": ["data"], "columns": "normal_class", "oracle": ["nu"]}
    assert averaging.average(averaging.select(rows, {}, ["nu"]), ["nu"]).value.tolist() == pytest.approx(
        [80, 72.5, 100]
    )
    assert next(tables.build(rows, spec)).cells.iloc[0].tolist() == ["x", "90.0", "50.0"]


def test_the_oracle_may_choose_on_the_clean_rows_alone():
    rows = results_of(dirt=[0, 0, 1, 1], nu=[1, 2, 1, 2], auroc=[0.9, 0.8, 0.1, 0.7], train_rows=1)
    spec = {"x": "dirt", "oracle": ["nu"], "chosen_at": {"dirt": 0}}
    assert averaging.figure_rows(rows, spec).value.tolist() == [90, 10]


def test_a_seed_that_ran_in_part_is_not_averaged_with_a_whole_one():
    rows = results_of(normal_class=[*"abab"], auroc=[0.9, 0.5, 0.9, None], train_rows=1).assign(seed=[0, 0, 1, 1])
    assert averaging.figure_rows(rows, {"x": "data"}).value.tolist() == [70]


def test_the_tests_are_demsars():
    blocks = pd.DataFrame(np.random.default_rng(0).random((14, 4)) + [0.5, 0.3, 0, 0], columns=[*"abcd"])
    assert comparison.ranking(blocks).critical == pytest.approx(1.25, abs=0.005)  # his example, of this size
    duel = comparison.against_best_other(blocks, "a")
    assert duel.other == "b" and duel.p_value == stats.wilcoxon(blocks.a, blocks.b).pvalue
    assert critical_difference.alike(np.array([1, 1.5, 2, 2.8, 5]), 1.1) == [(1, 2), (2, 2.8)]


def test_each_published_row_of_the_2026_paper_has_its_jobs():
    suite = presets.load("suite", "fihey2026")
    selected = plan.plan(suite, {"method": ["knn"], "grid": ["mteb"], "post": ["none", "zca"]}).selected
    ours = {tuple(job.columns[key] for key in ("language", "transform", "encoder", "family")) for job in selected}
    by_language = suite["published"]["by_language"]
    published = {(*table.split(), *row.split()) for table, rows in by_language.items() for row in rows}
    assert len(published) == 250 and published <= ours
