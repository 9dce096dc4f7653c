"""Any PyOD detector, by its class name. Score: its `decision_function`."""

import inspect
import re
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pyod

from tadl.batch import Batch
from tadl.component import Context
from tadl.messages import TadlError, Unavailable, excerpt, unknown
from tadl.models import Model

# Types that hold only numbers. Loading builds nothing else, and no function.
TRUSTED = re.compile(r"(pyod\.models|sklearn|scipy\.sparse|scipy\.spatial)\.[\w.]*\.[A-Z]\w*|numpy\.dtype")


class PyOD(Model):
    """The PyOD detector of the class `name`, with `options` as its arguments."""

    name: str
    options: dict[str, Any]

    def _validate(self) -> None:
        accepted = inspect.signature(_find(self.name)).parameters
        for option in self.options.keys() - accepted.keys():
            raise unknown(f"{self.name} option", option, accepted)

    def fit(self, batch: Batch, context: Context) -> None:
        cls, points = _find(self.name), batch.vectors.astype(np.float64)
        seeded = {"random_state": context.seed} if "random_state" in inspect.signature(cls).parameters else {}
        probe = np.concatenate([points[:6], points[:2] * 3 + 1])  # some normal rows, and some far from them
        try:
            self.detector = cls(**seeded | self.options)
            self.detector.fit(points)
            together = self.detector.decision_function(probe)
            alone = [self.detector.decision_function(row[None])[0] for row in probe]
        except Exception as error:
            raise TadlError(f"PyOD's {self.name} failed ({excerpt(error, 200)}). Try another.") from error
        if not np.allclose(together, alone, rtol=1e-5, atol=1e-7):
            raise TadlError(
                f"PyOD's {self.name} scores a text differently alone and in a batch, so no threshold would hold. "
                "Choose another detector, such as HBOS or PCA."
            )

    def score(self, batch: Batch) -> np.ndarray:
        return self.detector.decision_function(batch.vectors.astype(np.float64))

    def state(self) -> dict[str, Any]:
        import skops.io

        try:
            archive = skops.io.dumps(self.detector)
            _open(archive)
        except Exception as error:
            raise TadlError(
                f"PyOD's {self.name} cannot be saved without pickle ({excerpt(error, 200)}). Choose another."
            ) from error
        return {"archive": np.frombuffer(archive, np.uint8)}

    def restore(self, state: dict[str, Any]) -> None:
        self.detector = _open(state["archive"].tobytes())


def _open(archive: bytes) -> Any:
    import skops.io

    types = skops.io.get_untrusted_types(data=archive)
    if foreign := [name for name in types if not TRUSTED.fullmatch(name)]:
        raise TadlError(f"The detector holds {', '.join(foreign)}, which tadl does not load.")
    return skops.io.loads(archive, trusted=types)


def _find(name: str) -> Any:
    """Reads PyOD's sources for the class, as importing all of them would take many seconds."""
    found = {
        match: path.stem
        for path in sorted(Path(pyod.__file__).with_name("models").glob("*.py"))
        for match in re.findall(r"^class (\w+)\(Base\w*Detector\)", path.read_text(encoding="utf-8"), re.M)
        if not match.startswith("Base")
    }
    for match, module in found.items():
        if match.lower() == name.lower():
            try:
                return getattr(import_module(f"pyod.models.{module}"), match)
            except ImportError as error:
                raise Unavailable(f"PyOD's {match} needs another package: pip install {error.name}") from error
    raise unknown("PyOD detector", name, sorted(found))
