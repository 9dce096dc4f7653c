"""A detector's parameters, in scikit-learn's conventions.

It does not inherit BaseEstimator, as importing scikit-learn would slow the start of every command.
"""

from functools import cache
from typing import Any, Literal, Self

import numpy as np

from tadl.component import Component, Context, Rate, Seed, Share, build
from tadl.messages import NotKnown, TadlError, unknown
from tadl.pipeline import Pipeline
from tadl.settings import presets
from tadl.settings.parts import PARTS, default_encoder, preset_for
from tadl.text.cleaning import Cleaning

_DEFAULTS = presets.root()
_PREFIXES = tuple(f"{role}." for role in PARTS)


class Estimator(Component):
    false_alarm_rate: Rate = _DEFAULTS["false_alarm_rate"]
    calibration: Literal["auto"] | Share = _DEFAULTS["calibration"]
    seed: Seed = _DEFAULTS["seed"]
    prepare: bool = True
    clean: Cleaning | None = None
    keep_text: bool = _DEFAULTS["keep_text"]
    trainer: dict[str, Any] | None = None
    logger: Literal["csv", "wandb"] = _DEFAULTS["logger"]

    pipeline_: Pipeline

    def __init__(
        self,
        model: Any = _DEFAULTS["model"],
        encoder: Any = None,
        transform: Any = _DEFAULTS["transform"],
        *,
        false_alarm_rate: float = false_alarm_rate,
        calibration: Literal["auto"] | float = calibration,
        seed: int = seed,
        prepare: bool = prepare,
        clean: Cleaning | None = None,
        keep_text: bool = keep_text,
        trainer: dict[str, Any] | None = None,
        logger: Literal["csv", "wandb"] = logger,
        **dotted: Any,
    ) -> None:
        if "contamination" in dotted:
            raise TadlError(
                "Detector has no contamination: it sets its threshold on normal texts. "
                "Use false_alarm_rate, the share of normal texts that may be flagged."
            )
        if trainer_options := _under("trainer", dotted):
            trainer = (trainer or {}) | trainer_options
        settings = {
            "false_alarm_rate": false_alarm_rate,
            "calibration": calibration,
            "seed": seed,
            "prepare": prepare,
            "clean": clean,
            "keep_text": keep_text,
            "trainer": trainer,
            "logger": logger,
        }
        self._part_settings = {key: value for key, value in dotted.items() if key.startswith(_PREFIXES)}
        for key in dotted.keys() - self._part_settings.keys():
            if not key.startswith("trainer."):
                error = unknown("Detector option", key, [*PARTS, *settings])
                raise TadlError(f'{error} Give a part\'s setting as **{{"model.k": 3}}.')
        super().__init__(**settings)
        self.trainer = trainer  # `clone` requires the very object, and checking has copied it
        # scikit-learn would take an attribute named `transform` for a transformer's method.
        self._parts = {"model": model, "encoder": encoder, "transform": transform}
        self._template = self._built_pipeline()  # refuses a wrong name or setting now, before any text is loaded

    @property
    def model(self) -> Any:
        """As it was given. `set_params` changes it."""
        return self._parts["model"]

    @property
    def encoder(self) -> Any:
        """As it was given. `set_params` changes it."""
        return self._parts["encoder"]

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The arguments that make this detector. With `deep`, also each part's settings, as in `model__k`."""
        params = self._parts | self.settings() | self._part_settings
        if not deep:
            return params
        parts = self._template.parts
        return params | {f"{role}__{key}": value for role in PARTS for key, value in parts[role].settings().items()}

    def set_params(self, **params: Any) -> Self:
        """Changes parameters. `false_alarm_rate` and `keep_text` act at once, and the others at the next fit.

        A model, encoder or transform that is given by name keeps those of the earlier settings that it has too.
        """
        changes = {key.replace("__", "."): value for key, value in params.items()}
        kept = {key: value for key, value in self.get_params(deep=False).items() if _still_applies(key, changes)}
        vars(self).update(vars(type(self)(**kept | changes)))
        return self

    @property
    def n_features_in_(self) -> int:
        """The columns of the vectors that it was fitted on."""
        self._require_fitted()
        if self.pipeline_.reads_text:
            raise NotKnown("A detector of texts has no n_features_in_.")
        return vars(self.pipeline_.encoder_)["width_"]

    @property
    def classes_(self) -> np.ndarray:
        """The values of `predict`."""
        self._require_fitted()
        return np.array([0, 1])

    def __sklearn_is_fitted__(self) -> bool:
        return "pipeline_" in vars(self)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags

        reads_text = self._template.reads_text
        takes = InputTags(one_d_array=reads_text, two_d_array=not reads_text, sparse=not reads_text, string=reads_text)
        return Tags("outlier_detector", TargetTags(required=False), input_tags=takes)

    def __repr__(self) -> str:
        pipeline = self.pipeline_ if self.__sklearn_is_fitted__() else self._template
        shown = pipeline.parts | self.changed_settings()
        if not pipeline.has_transform:
            del shown["transform"]
        arguments = ", ".join(f"{name}={value!r}" for name, value in shown.items() if value != {})
        return f"{type(self).__name__}({arguments})"

    def restore(self, state: dict[str, Any]) -> None:
        if strays := [key for key in state if key.startswith("_") or not key.endswith("_")]:
            raise ValueError(f"{strays[0]} is no fitted state")  # a file must not set a parameter, which may name code
        super().restore(state)
        self._template = self.pipeline_.unfitted()
        self._parts = self.pipeline_.unfitted().parts

    def _built_pipeline(self) -> Pipeline:
        chosen = {role: _DEFAULTS[role] if choice is None else choice for role, choice in self._parts.items()}
        model = build("model", chosen["model"], **_under("model", self._part_settings))
        if self.encoder is None:
            chosen["encoder"] = default_encoder(chosen["model"])
        encoder = build("encoder", chosen["encoder"], **_under("encoder", self._part_settings))
        transform = build("transform", chosen["transform"], **_under("transform", self._part_settings))
        return Pipeline.of(encoder, transform, model, self.clean)

    @property
    def _accelerator(self) -> str | None:
        return (self.trainer or {}).get("accelerator")

    def _require_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise _not_fitted_error()("The detector is not fitted. Call fit(normal_texts) first.")


def fit_setup(estimator: Estimator, **extras: Any) -> tuple[Pipeline, Context]:
    """A new pipeline with the estimator's settings, and the context to fit it in."""
    pipeline = estimator._template.unfitted()
    pipeline.clean = estimator.clean
    return pipeline, Context(estimator.seed, estimator.trainer or {}, wandb=estimator.logger == "wandb", **extras)


def _still_applies(key: str, changes: dict[str, Any]) -> bool:
    role, _, setting = key.partition(".")
    if not setting or role not in changes:
        return True
    name = changes[role]
    return isinstance(name, str) and setting.partition(".")[0] in preset_for(role, name)


def _under(prefix: str, dotted: dict[str, Any]) -> dict[str, Any]:
    """{"k": 3} from {"model.k": 3}, for the prefix "model"."""
    return {key.partition(".")[2]: value for key, value in dotted.items() if key.startswith(f"{prefix}.")}


@cache
def _not_fitted_error() -> type[TadlError]:
    from sklearn.exceptions import NotFittedError

    class NotFitted(TadlError, NotFittedError):
        def __reduce__(self) -> tuple[Any, ...]:  # a worker process pickles its error, and this class has no path
            return NotFittedError, self.args

    return NotFitted
