"""The Lightning base, through the models that use it."""

import subprocess
import sys
import time

import numpy as np
import pytest
import torch
from conftest import ODD, ROOT, TICKETS, clusters, read_csv
from scipy.stats import spearmanr

import tadl
from tadl.models.ae import AutoEncoder
from tadl.models.cvdd import Contexts
from tadl.models.date import DATE

TINY_DATE = {"tokenizer": "wordpiece", "layers": 1, "hidden": 32, "epochs": 3}


def test_ctrl_c_resumes_to_the_same_weights(tmp_path, monkeypatch, capsys):
    def fit(**options):
        return tadl.Detector(tadl.DATE(**TINY_DATE, dropout=0.1)).fit(TICKETS, **options).decision_function(ODD)

    loss = DATE.loss

    def interrupted(self, rows):
        if self.current_epoch == 2:
            raise KeyboardInterrupt
        return loss(self, rows)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(DATE, "loss", interrupted)
        fit(workdir=tmp_path)
    resumed = fit(workdir=tmp_path)
    assert "Resuming DATE" in capsys.readouterr().out
    np.testing.assert_array_equal(resumed, fit())


def test_a_killed_run_resumes(cli, tmp_path):
    arguments = ["model=ae", "encoder=ppmi", "model.epochs=300", "out=run"]
    with subprocess.Popen([sys.executable, ROOT / "train.py", *arguments]) as process:
        while process.poll() is None and not list(tmp_path.glob("run.partial/checkpoints/*.ckpt")):
            time.sleep(0.02)
        process.kill()
    assert not (tmp_path / "run").exists()
    assert "Resuming" in cli("train", *arguments)
    assert (
        read_csv("run/logs/autoencoder/metrics.csv")[-1]["epoch"] == "299" and not (tmp_path / "run.partial").exists()
    )


def test_a_nan_loss_stops_the_run(monkeypatch):
    loss = AutoEncoder.loss
    monkeypatch.setattr(AutoEncoder, "loss", lambda self, rows: loss(self, rows) * torch.nan)
    with pytest.raises(tadl.TadlError, match="epoch 1: the loss is NaN"):
        tadl.Detector("ae", "none").fit(clusters(100)[0])


def test_fitting_leaves_the_callers_random_state_alone():
    state = torch.get_rng_state()
    tadl.Detector("ae", "none").fit(clusters(100)[0])
    assert torch.equal(torch.get_rng_state(), state)


def test_dates_learned_generator_is_trained(monkeypatch):
    initial, initialise = [], DATE.initialise

    def record(self):
        initialise(self)
        initial.append(self.net.generator.generator_predictions.dense.weight.clone())

    monkeypatch.setattr(DATE, "initialise", record)
    model = tadl.Detector(tadl.DATE(**TINY_DATE, generator="learned", weight_decay=0)).fit(TICKETS).pipeline.model_
    assert not torch.equal(model.net.generator.generator_predictions.dense.weight.cpu(), initial[0])


def test_date_reads_a_long_text_in_windows():
    detector = tadl.Detector(tadl.DATE(**TINY_DATE, window=8, stride=6), calibration=0).fit(TICKETS)
    [explanation] = detector.explain([" ".join(["order"] * 30 + ["late"])])
    assert [token for token, _ in explanation.tokens] == ["order"] * 30 + ["late"]


def test_cvdd_masks_its_padding_and_names_its_contexts():
    network, tokens = Contexts(8, 4, 2), torch.randn(1, 5, 8)
    network.vectors.data.normal_()
    real = torch.tensor([[True] * 3 + [False] * 2])
    torch.testing.assert_close(network(tokens, real)[0], network(tokens[:, :3], real[:, :3])[0])
    contexts = tadl.Detector(tadl.CVDD(heads=2)).fit(TICKETS).pipeline.model_.context_words_
    assert [len(top) for top in contexts] == [10, 10] and "order" in contexts[0] + contexts[1]


@pytest.mark.parametrize(
    ("model", "encoder", "transform"),
    [
        (tadl.DATE(**TINY_DATE), None, None),
        (tadl.CVDD(), "ppmi", None),
        (tadl.LUNAR(epochs=20), "ppmi", None),
        (tadl.AutoEncoder(), "ppmi", None),
        ("knn", "ppmi", tadl.Flow(epochs=2)),
    ],
    ids=["date", "cvdd", "lunar", "ae", "flow"],
)
def test_two_processes_come_within_seed_noise_and_see_each_row_once(model, encoder, transform, tmp_path):
    def fit(devices, seed):
        trainer = {"devices": devices, "accelerator": "cpu"}
        detector = tadl.Detector(model, encoder, transform, trainer=trainer, seed=seed)
        return detector.fit(TICKETS[:190], workdir=tmp_path)

    one, two, reseeded = fit(1, seed=0), fit(2, seed=0), fit(1, seed=1)
    assert two.pipeline.normal.texts == one.pipeline.normal.texts and len(two.reference_) == len(one.reference_)
    scores = [each.decision_function(TICKETS[190:] + ODD) for each in (one, two, reseeded)]
    _, with_two, with_reseeded = spearmanr(scores, axis=1).statistic[0]
    assert with_two > max(0.5, with_reseeded - 0.05)
