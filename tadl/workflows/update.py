"""Changes a saved run by verdicts, or takes its last update back."""

import shlex
from collections.abc import Callable
from pathlib import Path

import numpy as np

from tadl.calibration.ledger import ANOMALY, NORMAL
from tadl.calibration.updating import Contradiction
from tadl.component import checked
from tadl.data.splits import is_file
from tadl.data.verdicts import Verdict, read_verdicts
from tadl.detector import Detector, load, write_detector
from tadl.messages import TadlError, log, quiet
from tadl.settings.config import Config, as_yaml
from tadl.storage import runs
from tadl.storage.atomic import EVERYONE, locked, readers_of, require_distinct
from tadl.workflows.run_config import read_config


def update_run(options: Config) -> None:
    run, out = (Path(options[key] or options["run"]).expanduser() for key in ("run", "out"))
    if checked("undo", options["undo"], bool):
        before, after = change_run(run, out, options["module"], Detector.undo)
        log.info(f"Took back the last update, with its {_counted(_given(before)[len(_given(after)) :])}.")
    else:
        if not is_file(options["data"]):
            raise TadlError("tadl update reads a file: data=scored.csv.")
        verdicts, path = read_verdicts(options["data"], read_config(run).get("text_column"))
        require_distinct(runs.own_files(out), [path])
        before, after = change_run(
            run, out, options["module"], lambda each: _taught(each, verdicts), readers_of([path], out)
        )
        if not len(new := _given(after)[len(_given(before)) :]):
            log.info(f"{run} holds every verdict of {path.name} already.")
        else:
            log.info(f"Learnt {_counted(new)}. To take them back: tadl update {shlex.quote(f'run={out}')} undo=true")
    ledger = after.reference_.ledger_
    log.info(f"{out} now holds {_counted(ledger.verdicts_[ledger.standing]) if ledger else 'no verdicts'}.")
    if out == run and runs.holds_evaluation(run):
        log.info("Its test results are those of the fit. tadl evaluate renews them.")


def change_run(
    run: Path, out: Path, module: str | None, change: Callable[[Detector], Detector], readers: int = EVERYONE
) -> tuple[Detector, Detector]:
    """Returns the detector before and after. The lock spans the reading too, so that no update overwrites another."""
    is_in_place = out.resolve() == run.resolve()
    with locked(out):
        before, trained = load(run, module or ()), read_config(run)
        after = change(before)
        if not is_in_place or len(_given(after)) != len(_given(before)):
            with runs.saving(out, readers & runs.readers_of_run(run), keep_records=is_in_place) as draft:
                with quiet("tadl"):
                    write_detector(after, draft, out)
                if trained and not is_in_place:  # it names the text's column
                    (draft / "config.yaml").write_text(as_yaml(trained), "utf-8")
    return before, after


def _taught(detector: Detector, verdicts: list[Verdict]) -> Detector:
    normal, anomalies = ([each for each in verdicts if each.is_anomaly == side] for side in (False, True))
    try:
        return detector.update(normal=[each.text for each in normal], anomalies=[each.text for each in anomalies])
    except Contradiction as error:
        first, second = sorted(side[at].record for side, at in zip((normal, anomalies), error.positions, strict=True))
        raise TadlError(f"Records {first} and {second} have one text and two verdicts. Keep one of them.") from None


def _given(detector: Detector) -> np.ndarray:
    return ledger.verdicts_ if (ledger := detector.reference_.ledger_) else np.empty(0, int)


def _counted(verdicts: np.ndarray) -> str:
    normal, anomalous = (np.count_nonzero(verdicts == each) for each in (NORMAL, ANOMALY))
    return f"{len(verdicts):,} verdict{'s' * (len(verdicts) != 1)} ({normal:,} normal, {anomalous:,} anomalous)"
