"""Checks on a user's own classes. A mistake in one would otherwise give wrong flags without a word."""

import warnings
from collections.abc import Callable

import numpy as np

from tadl.batch import Documents, select
from tadl.messages import TadlError, excerpt
from tadl.pipeline import Pipeline

TEXTS = ["Thank you for the quick answer.", "Error 57: no zebra found in /var/lib", "Wo ist der Bahnhof, bitte?"]
TRAINING_PROBES = 6
# Shares of the scores' size by which they may differ: through rounding here, and in another machine's arithmetic.
ROUNDING, OTHER_MACHINE = 0.01, 0.05


def users_classes(pipeline: Pipeline) -> list[str]:
    return [type(part).__name__ for part in pipeline.parts.values() if not type(part).__module__.startswith("tadl.")]


def require_independent_scores(pipeline: Pipeline, given: Documents) -> None:
    """The fixed documents set the scale, as a training text's own score may be nothing but rounding."""
    training, fixed = select(given, np.arange(min(TRAINING_PROBES, len(given)))), _fixed_documents(pipeline)
    probes = np.concatenate([training, fixed]) if isinstance(training, np.ndarray) else [*training, *fixed]
    together = _repeatable_scores(pipeline, probes)
    alone = [pipeline.score(probes[row : row + 1]).values[0] for row in range(len(probes))]
    if together is not None and not _agree(np.array(alone), together, ROUNDING):
        raise TadlError(
            f"With {' and '.join(users_classes(pipeline))}, a text scores differently alone and in a batch, so no "
            "threshold would hold. Learn what the score needs in fit, or set calibration=0."
        )


def probe_scores(pipeline: Pipeline) -> np.ndarray | None:
    """The scores of a few fixed documents, which hold nothing of the user's; None if they are random."""
    return _repeatable_scores(pipeline, _fixed_documents(pipeline))


def require_same_when_loaded(pipeline: Pipeline, load: Callable[[], Pipeline], expected: np.ndarray) -> None:
    try:
        agrees = _agree(load().score(_fixed_documents(pipeline)).values, expected, ROUNDING)
        problem = None if agrees else "its scores would change"
    except Exception as error:
        problem = f"{type(error).__name__}: {excerpt(error, 80)}"
    if problem:
        raise TadlError(
            f"{' and '.join(users_classes(pipeline))} would not load as it is now ({problem}). Keep what fit learns "
            "in attributes that end in an underscore, such as self.mean_, as arrays, lists or plain dictionaries."
        )


def warn_if_changed(pipeline: Pipeline, saved: np.ndarray) -> None:
    if not _agree(pipeline.score(_fixed_documents(pipeline)).values, saved, OTHER_MACHINE):
        warnings.warn(
            f"The code of {' or '.join(users_classes(pipeline))} gives other scores than when the detector was saved, "
            "so its threshold no longer holds. Restore the code, or fit again.",
            stacklevel=3,
        )


def _fixed_documents(pipeline: Pipeline) -> Documents:
    return TEXTS if pipeline.reads_text else np.eye(len(TEXTS), vars(pipeline.encoder_)["width_"], dtype=np.float32)


def _repeatable_scores(pipeline: Pipeline, documents: Documents) -> np.ndarray | None:
    first, second = (pipeline.score(documents).values for _ in range(2))
    return first if _agree(second, first, ROUNDING) else None


def _agree(scores: np.ndarray, expected: np.ndarray, tolerance: float) -> bool:
    return bool(np.abs(scores - expected).max() <= tolerance * np.abs(expected).max())
