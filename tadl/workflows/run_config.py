"""Between a run's configuration and its detector."""

from pathlib import Path
from typing import Literal

import yaml

from tadl.component import build, checked
from tadl.data.splits import is_file
from tadl.detector import Detector, load
from tadl.messages import TadlError
from tadl.settings import presets
from tadl.settings.config import Config
from tadl.settings.parts import PARTS
from tadl.storage.runs import locate
from tadl.text.cleaning import Cleaning

_OF_A_DETECTOR = ("false_alarm_rate", "calibration", "seed", "keep_text", "logger")
_OF_A_RUN = {"names", "data", "seed", "normal_class", "contamination", "validation"}


def new_detector(config: Config) -> Detector:
    parts = {role: build(role, config[role]) for role in PARTS}
    settings = {key: config[key] for key in _OF_A_DETECTOR}
    trainer = {key: value for key, value in config["trainer"].items() if value is not None}
    paper_cleans = parts["model"].reads_cleaned or parts["encoder"].reads_cleaned
    clean = _cleaning(config["data"], paper_cleans)
    return Detector(**parts, **settings, trainer=trainer, clean=clean, prepare=_prepares(config))


def saved_detector(options: Config) -> Detector:
    detector = load(options["run"], options["module"] or ())
    if options["false_alarm_rate"] is not None:
        detector.set_false_alarm_rate(options["false_alarm_rate"])
    return detector


def _prepares(config: Config) -> bool:
    choice = checked("prepare", config["prepare"], Literal["auto"] | bool)
    return not config["data"].get("family") if choice == "auto" else choice


def _cleaning(data: Config, paper_cleans: bool) -> Cleaning | None:
    choice = checked("data.clean", data["clean"], Literal["auto"] | Cleaning | bool)
    if choice == "auto":
        choice = paper_cleans
    return data.get("cleaning", "english") if choice is True else choice or None


def read_config(run: Path) -> Config:
    """The configuration that trained a run; empty for a detector that was saved from Python."""
    try:
        config = yaml.safe_load(locate(run, "config.yaml").read_text(encoding="utf-8"))
        if not config.keys() & {"names", "test_fingerprint"}:
            return {}  # the user's own file
        if missing := _OF_A_RUN - config.keys():
            raise KeyError(missing)
        defaults = presets.load("data", "file" if is_file(config["data"]) else "_named")
        return config | {"data": defaults | config["data"]}
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (yaml.YAMLError, ValueError, TypeError, KeyError, AttributeError) as error:
        raise TadlError(f"{run / 'config.yaml'} is damaged. Restore a copy, or delete it.") from error


def uses_categories(detector: Detector) -> bool:
    return detector.model.uses_categories or detector.encoder.uses_categories
