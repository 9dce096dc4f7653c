"""The Lightning base, through the models that use it."""

import logging
import multiprocessing
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
from conftest import ODD, ROOT, TICKETS, clusters, read_csv
from scipy.stats import spearmanr

import tadl
from tadl.models import Model, cvdd
from tadl.models.ae import AutoEncoder
from tadl.models.cvdd import Contexts
from tadl.models.date import DATE
from tadl.storage import code
from tadl.training import Trainable, shuffled_batches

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
    model = tadl.Detector(tadl.DATE(**TINY_DATE, generator="learned", weight_decay=0)).fit(TICKETS).pipeline_.model_
    assert not torch.equal(model.net.generator.generator_predictions.dense.weight.cpu(), initial[0])


def test_date_reads_a_long_text_in_windows():
    detector = tadl.Detector(tadl.DATE(**TINY_DATE, window=8, stride=6), calibration=0).fit(TICKETS)
    [explanation] = detector.explain([" ".join(["order"] * 30 + ["late"])])
    assert [token for token, _ in explanation.tokens] == ["order"] * 30 + ["late"]


def test_cvdd_learns_the_same_when_long_texts_get_passes_of_their_own(monkeypatch):
    texts = [*TICKETS[:60], " ".join(TICKETS[60:200]), " ".join(TICKETS[200:])]

    def scores():
        return tadl.Detector(tadl.CVDD(epochs=3), "ppmi", calibration=0).fit(texts).decision_function(ODD + texts)

    in_passes = scores()
    monkeypatch.setattr(cvdd, "_passes", lambda lengths: [list(range(len(lengths)))])
    np.testing.assert_allclose(scores(), in_passes, atol=2e-3)


def test_cvdd_masks_its_padding_and_names_its_contexts():
    network, tokens = Contexts(8, 4, 2), torch.randn(1, 5, 8)
    network.vectors.data.normal_()
    real = torch.tensor([[True] * 3 + [False] * 2])
    torch.testing.assert_close(network(tokens, real)[0], network(tokens[:, :3], real[:, :3])[0])
    contexts = tadl.Detector(tadl.CVDD(heads=2)).fit(TICKETS).pipeline_.model_.context_words_
    assert [len(top) for top in contexts] == [10, 10] and "order" in contexts[0] + contexts[1]


@pytest.fixture
def quick_spawning(monkeypatch):
    """New processes get their work by pickle, as spawned ones do, but from a server that has imported Lightning."""
    multiprocessing.set_forkserver_preload(["lightning.pytorch"])
    forking = multiprocessing.get_context("forkserver")
    monkeypatch.setattr(multiprocessing, "get_context", lambda method=None: forking)


@pytest.mark.xdist_group("processes")
@pytest.mark.usefixtures("quick_spawning")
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
    assert two.reference_.passages.texts == one.reference_.passages.texts and len(two.reference_.scores_) == len(
        one.reference_.scores_
    )
    scores = [each.decision_function(TICKETS[190:] + ODD) for each in (one, two, reseeded)]
    _, with_two, with_reseeded = spearmanr(scores, axis=1).statistic[0]
    assert with_two > max(0.5, with_reseeded)


class Line(Trainable, Model):
    """Has no batch statistics or dropout, and so must train alike however its batches are shared out."""

    epochs: int = 3
    lr: float = 0.05
    weight_decay: float = 0.0
    notes: str = ""  # a folder, where each process notes a random number

    def fit(self, batch, context):
        self.train_on(context, points=torch.from_numpy(batch.vectors))

    def score(self, batch):
        return np.square(self.infer(batch.vectors) - batch.vectors).sum(1)

    def network(self):
        return torch.nn.Linear(16, 16).eval()  # as a pretrained one comes

    def batches(self):
        return shuffled_batches(len(self.data["points"]), 15, None)

    def loss(self, rows):
        assert self.net.training
        if self.notes:
            Path(self.notes, str(self.global_rank)).write_text(str(torch.rand(1).item()))
        return (self.net(self.data["points"][rows]) - self.data["points"][rows]).square().mean()


def test_two_processes_take_the_steps_of_one_even_under_slurm(tmp_path, monkeypatch):
    for name, value in {"NTASKS": "1", "PROCID": "0", "LOCALID": "0", "NODEID": "0", "JOB_NAME": "job"}.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    one, two = (
        tadl.Detector(Line(notes=str(tmp_path)), "none", trainer={"devices": devices, "accelerator": "cpu"})
        .fit(clusters(200)[0])
        .pipeline_.model_.net.weight
        for devices in (1, 2)
    )
    torch.testing.assert_close(two, one, atol=1e-4, rtol=0)
    assert (tmp_path / "0").read_text() != (tmp_path / "1").read_text()


def test_an_edited_method_or_a_damaged_checkpoint_starts_afresh(tmp_path, capsys):
    def resumes(model):
        tadl.Detector(model, "none").fit(clusters(100)[0], workdir=tmp_path)
        return "Resuming" in capsys.readouterr().out

    first, edited = (type("Mine", (Line,), {"initialise": body}) for body in (lambda self: 1, lambda self: 2))
    assert [resumes(first()), resumes(first()), resumes(edited())] == [False, True, False]
    for path in tmp_path.glob("checkpoints/*"):
        data = path.read_bytes()
        path.write_bytes(data[:200] + bytes(512) + data[712:])
    assert not resumes(first())


def test_code_with_no_file_is_known_by_its_helpers_too():
    def identity(helper):
        source = f"def helper(): return {helper}\nclass Mine:\n    @staticmethod\n    def loss(): return helper()"
        exec(source, names := {"__name__": "notebook"})
        return code.of(names["Mine"]())

    assert identity(1) == identity(1) != identity(2)


def test_overlapping_threads_disturb_neither_each_other_nor_torch(monkeypatch):
    def job(seed):
        return tadl.Detector("ae", seed=seed).fit(TICKETS[:80]).decision_function(ODD)

    monkeypatch.setenv("TADL_CACHE_GB", "0")
    torch.set_num_threads(2)
    try:
        alone, level = [job(seed) for seed in range(3)], logging.getLogger("transformers").level
        with ThreadPoolExecutor(3) as pool:
            np.testing.assert_allclose(list(pool.map(job, range(3))), alone, rtol=1e-5)
        assert logging.getLogger("transformers").level == level
    finally:
        torch.set_num_threads(1)
