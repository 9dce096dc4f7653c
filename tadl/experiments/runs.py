"""Between a run's configuration and its detector."""

from pathlib import Path
from typing import Literal

import yaml

from tadl import presets
from tadl.component import checked
from tadl.data.splits import is_file
from tadl.detector import Detector
from tadl.experiments.config import Config
from tadl.messages import TadlError
from tadl.storage.runs import locate
from tadl.text import Cleaning

_OF_A_RUN = {"names", "data", "seed", "normal_class", "contamination", "validation"}


def new_detector(config: Config) -> Detector:
    settings = {key: config[key] for key in (*presets.PARTS, *presets.DETECTOR_KEYS)}
    detector = Detector(
        **settings, trainer={key: value for key, value in config["trainer"].items() if value is not None}
    )
    clean = checked("data.clean", config["data"]["clean"], Literal["auto"] | Cleaning | bool)
    if clean is True or (clean == "auto" and detector.reads_cleaned):
        detector.clean = config["data"].get("cleaning", "english")
    elif clean not in (False, "auto"):
        detector.clean = clean
    return detector


def read_config(run: Path) -> Config:
    """The configuration that trained a run; empty for a detector that was saved from Python."""
    try:
        config = yaml.safe_load(locate(run, "config.yaml").read_text(encoding="utf-8"))
        if not config.keys() & {"names", "test_fingerprint"}:
            return {}  # the user's own file
        if missing := _OF_A_RUN - config.keys():
            raise KeyError(missing)
        defaults = presets.with_bases("data", "file" if is_file(config["data"]) else "_named")
        return config | {"data": defaults | config["data"]}
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (yaml.YAMLError, ValueError, TypeError, KeyError, AttributeError) as error:
        raise TadlError(f"{run / 'config.yaml'} is damaged. Restore a copy, or delete it.") from error
