"""The base of encoders, transforms and models: checked settings, and fitted state that can be saved."""

import inspect
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar, cast, get_origin, get_type_hints

from pydantic import Field, TypeAdapter, ValidationError

from tadl import presets
from tadl.batch import Batch
from tadl.messages import TadlError, unknown

Count = Annotated[int, Field(gt=0)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
NonNegative = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Share = Annotated[float, Field(ge=0, lt=1)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Rate = Annotated[float, Field(gt=0, lt=1)]


@dataclass
class Context:
    """What a fit may need beside its data."""

    seed: int = 0
    trainer: dict[str, Any] = field(default_factory=dict)  # arguments for Lightning's Trainer
    workdir: Path | None = None  # where checkpoints and curves go
    wandb: bool = False
    corpus: list[str] | None = None  # all training text, for encoder.corpus=all
    full_precision: bool = False  # a transform follows, which would magnify rounding
    encoder: Any = None  # the fitted encoder, for a model
    anomalies: Batch | None = None  # known bad texts, for a model that uses them
    fitted: dict[str, Any] | None = None  # encoders and transforms that earlier jobs fitted, for reuse


def checked(name: str, value: Any, annotation: Any) -> Any:
    try:
        return TypeAdapter(annotation).validate_python(value)
    except ValidationError as error:
        problems = (problem["msg"].partition(", unable to")[0] for problem in error.errors())
        wanted = " or ".join(problem.removeprefix("Input should be ") for problem in problems)
        raise TadlError(f"{name}={value} is not valid: it should be {wanted}.") from None


class Component:
    """Annotated attributes are settings; those whose names end in an underscore are fitted state.

    A setting's default comes from the class's preset or, for a class with none, from the class body.
    """

    role: ClassVar[str] = ""

    def __init__(self, **settings: Any) -> None:
        super().__init__()
        annotations = _settings_of(type(self))
        for name in settings.keys() - annotations.keys():
            raise unknown(f"{type(self).__name__} option", name, annotations)
        lineage = [presets.declaring(cls) or vars(cls) for cls in type(self).__mro__]
        for name, annotation in annotations.items():
            values = [layer[name] for layer in (settings, *lineage) if name in layer]
            if not values:
                raise TadlError(f"{type(self).__name__}'s setting {name} has no default. Give it a value.")
            value = values[0]
            label = f"{self.role}.{name}".lstrip(".")
            setattr(self, name, checked(label, str(value) if isinstance(value, Path) else value, annotation))

    def settings(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _settings_of(type(self))}

    def state(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name[-1] == "_" and name[0] != "_"}

    def restore(self, state: dict[str, Any]) -> None:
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
        return f"{type(self).__name__}({', '.join(f'{k}={v!r}' for k, v in self.settings().items())})"


def _settings_of(cls: type) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for base in filter(lambda base: issubclass(base, Component), reversed(cls.__mro__)):
        own = {name: each for name, each in inspect.get_annotations(base).items() if "_" not in (name[0], name[-1])}
        if any(isinstance(each, str) for each in own.values()):  # from __future__ import annotations
            holder = type(base.__name__, (), {"__annotations__": own, "__module__": base.__module__})
            own = get_type_hints(holder, include_extras=True)
        settings |= {name: each for name, each in own.items() if get_origin(each) is not ClassVar}
    return settings


def build(role: str, choice: Any, **settings: Any) -> Any:
    """A fresh, unfitted component from a preset's name, a preset's contents or an example object."""
    if isinstance(choice, str | Path):
        name, implied = presets.resolve(role, str(choice))
        choice = presets.load(role, name) | implied
    if isinstance(choice, dict):
        cls, given = presets.import_class(choice["_target_"]), choice
    elif isinstance(choice, Component) and choice.role == role:
        cls, given = type(choice), choice.settings()
    else:
        raise TadlError(f"{role}= takes a name ({', '.join(presets.names(role))}) or a tadl {role} object.")
    return cls(**{key: value for key, value in given.items() if key[0] != "_"} | settings)
