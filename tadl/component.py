"""The base of encoders, transforms and models: checked settings, and fitted state that can be saved."""

import copy
import inspect
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar, cast, get_origin, get_type_hints

from pydantic import Field, TypeAdapter, ValidationError

from tadl.batch import Batch
from tadl.messages import TadlError, unknown
from tadl.settings import parts, presets
from tadl.settings.parts import NO_DEFAULT

Count = Annotated[int, Field(gt=0)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
NonNegative = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Share = Annotated[float, Field(ge=0, lt=1)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Rate = Annotated[float, Field(gt=0, lt=1)]
_ANNOTATE = "Declare each setting in the class body, as `k: int = 3`, and write no __init__."


@dataclass
class Context:
    """What a fit may need beside its data."""

    seed: int = 0
    trainer: dict[str, Any] = field(default_factory=dict)  # arguments for Lightning's Trainer
    workdir: Path | None = None  # where checkpoints and curves go
    wandb: bool = False
    corpus: list[str] | None = None  # all training text, for encoder.corpus=all
    full_precision: bool = False  # a transform follows, which would magnify rounding
    categories: list[int] | None = None  # the number of each normal text's category, for an encoder that uses them
    encoder: Any = None  # the fitted encoder, for a model
    frozen_width: int = 0  # leading columns of the vectors that are a tuned encoder's from before its tuning
    anomalies: Batch | None = None  # known bad texts, for a model that uses them


def checked(name: str, value: Any, annotation: Any) -> Any:
    """The value as the annotated type, or an error that names the setting."""
    try:
        return TypeAdapter(annotation).validate_python(value)
    except ValidationError as error:
        problems = (problem["msg"].partition(", unable to")[0] for problem in error.errors())
        wanted = " or ".join(problem.removeprefix("Input should be ") for problem in problems)
        raise TadlError(f"{name}={value} is not valid: it should be {wanted}.") from None


class _SettingsSignature:
    """Shows a class's settings and their defaults to `help`, `inspect.signature` and notebooks."""

    def __get__(self, instance: object, cls: type["Component"]) -> inspect.Signature | None:
        if instance is not None or cls.__init__ is not Component.__init__:
            return None
        annotations, empty = settings_of(cls, constraints=False), inspect.Parameter.empty
        defaults = {name: empty if _is_missing(value) else value for name, value in cls.defaults().items()}
        return inspect.Signature(
            [
                inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotations[name])
                for name, default in defaults.items()
            ]
        )


class Component:
    """Annotated attributes are settings; those whose names end in an underscore are fitted state.

    A setting's default comes from the class's preset or, for a class with none, from the class body.
    """

    role: ClassVar[str] = ""
    __signature__ = _SettingsSignature()

    def __init__(self, **settings: Any) -> None:
        super().__init__()
        annotations = settings_of(type(self))
        for name in settings.keys() - annotations.keys():
            raise unknown(f"{type(self).__name__} option", name, annotations)
        for name, value in (self.defaults() | settings).items():
            if _is_missing(value):
                raise TadlError(f"{type(self).__name__}'s setting {name} has no default. Give it a value.")
            label = f"{self.role}.{name}".lstrip(".")
            setattr(self, name, checked(label, str(value) if isinstance(value, Path) else value, annotations[name]))
        self._validate()

    def _validate(self) -> None:
        """Refuses settings that their annotations let through."""

    @classmethod
    def defaults(cls) -> dict[str, Any]:
        """Each setting's default, from the nearest class or preset that has one."""
        layers = [parts.declaring(base) or vars(base) for base in cls.__mro__]
        defaults = dict.fromkeys(settings_of(cls), NO_DEFAULT)
        for layer in reversed(layers):
            defaults |= {name: layer[name] for name in defaults if name in layer}
        return copy.deepcopy(defaults)

    def settings(self) -> dict[str, Any]:
        """Each setting's value."""
        return {name: getattr(self, name) for name in settings_of(type(self))}

    def changed_settings(self) -> dict[str, Any]:
        """The settings that differ from their defaults."""
        defaults = self.defaults()
        return {name: value for name, value in self.settings().items() if repr(value) != repr(defaults[name])}

    def state(self) -> dict[str, Any]:
        """What a fit has learnt, and saving keeps."""
        return {name: value for name, value in vars(self).items() if name[-1] == "_" and name[0] != "_"}

    def restore(self, state: dict[str, Any]) -> None:
        """Takes back a saved `state`."""
        vars(self).update(state)

    def __getstate__(self) -> dict[str, Any]:
        """Copies and pickles leave out what is cached, such as a loaded network: it is made again on first use."""
        attributes = cast(dict[str, Any], super().__getstate__() or {})
        return {
            name: value
            for name, value in attributes.items()
            if not isinstance(getattr(type(self), name, None), cached_property)
        }

    def __repr__(self) -> str:
        shown = ", ".join(f"{name}={value!r}" for name, value in self.changed_settings().items())
        return f"{type(self).__name__}({shown})"


def _is_missing(value: Any) -> bool:
    return isinstance(value, str) and value == NO_DEFAULT


def settings_of(cls: type, constraints: bool = True) -> dict[str, Any]:
    """Each setting's annotation. Without `constraints`, a Count is a plain int."""
    settings: dict[str, Any] = {}
    for base in reversed(cls.__mro__):
        if not issubclass(base, Component):
            continue
        own = {name: each for name, each in inspect.get_annotations(base).items() if _is_public(name)}
        if not constraints or any(isinstance(each, str) for each in own.values()):  # from __future__ import annotations
            holder = type(base.__name__, (), {"__annotations__": own, "__module__": base.__module__})
            own = get_type_hints(holder, include_extras=constraints)
        settings |= {name: each for name, each in own.items() if get_origin(each) is not ClassVar}
    return settings


def build(role: str, choice: Any, **changes: Any) -> Any:
    """A new, unfitted part from a name, a preset, a class or an example object.

    A dotted key among the `changes` reaches inside a setting.
    """
    if isinstance(choice, str | Path):
        choice = parts.preset_for(role, str(choice))
    if isinstance(choice, dict):
        cls, settings = parts.class_of(choice), {key: value for key, value in choice.items() if key[0] != "_"}
    elif isinstance(choice, Component):
        cls, settings = type(choice), choice.settings()
    else:
        cls, settings = choice, {}
    if not (isinstance(cls, type) and issubclass(cls, Component) and cls.role == role):
        names = ", ".join(presets.names(role))
        raise TadlError(f"{role}= takes a name ({names}), or what inherits tadl.{role}s.{role.title()}.")
    for key, value in changes.items():
        settings = presets.merged(settings, presets.nested(key, value)) if "." in key else settings | {key: value}
    try:
        inspect.signature(cls.__init__).bind(None, **settings)
    except TypeError:
        raise TadlError(f"{cls.__name__}'s own __init__ does not take its settings. {_ANNOTATE}") from None
    part = cls(**settings)
    if isinstance(choice, Component) and (lost := _lost_values(choice, part)):
        raise TadlError(f"{cls.__name__}.{lost[0]} is no setting, so its value would be lost. {_ANNOTATE}")
    return part


def _lost_values(example: Component, twin: Component) -> list[str]:
    """The attributes that were set on an object as if they were settings, and that its new twin lacks."""
    known = {*example.settings(), "training"}  # the last is a torch module's mode
    public = {name: value for name, value in vars(example).items() if _is_public(name) and name not in known}
    plain = {name: value for name, value in public.items() if isinstance(value, str | int | float)}
    return [name for name, value in plain.items() if getattr(twin, name, value) != value]


def _is_public(name: str) -> bool:
    """Neither private nor fitted state."""
    return not name.startswith("_") and not name.endswith("_")
