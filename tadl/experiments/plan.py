"""The jobs of a suite: its grids, as the user's choices select among them, add to them and change them."""

from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from tadl.data.splits import class_names
from tadl.experiments.jobs import Job
from tadl.messages import TadlError, log, unknown
from tadl.settings import parts
from tadl.settings.config import Config, configure
from tadl.settings.overrides import Overrides, grid

Choices = dict[str, list[Any]]
LABELS = ("grid", "task", "method")  # axes that only name their jobs, even when they hold one value
EACH = "each"  # stands for all of a data set's languages or classes


class Point(NamedTuple):
    overrides: Overrides
    labels: dict[str, Any]


class Plan(NamedTuple):
    jobs: list[Job]  # all of the suite's, as earlier runs into the same folder may have done some
    selected: list[Job]
    own_data: list[str]  # the user's data, if it took the place of the suite's


def plan(suite: Config, choices: Choices) -> Plan:
    """A key that the suite varies selects among its jobs. Any other is set for every job."""
    choices, base = dict(choices), suite.get("base", {})
    added = _added_methods(choices.pop("add", []), choices, suite)
    points = [point for entry in suite["grids"] for point in grid_points(entry, base, added)]
    own_data = choices.get("data", []) if _has_other_data(choices, points) else []
    if own_data:
        portable = [
            point for entry in suite["grids"] if not entry.get("specific") for point in grid_points(entry, base, added)
        ]
        points = _on_own_data(portable, base, {key: choices.pop(key) for key in list(choices) if _is_of_data(key)})
    points = [Point(each, point.labels) for point in points for each in _expand_each(point.overrides)]

    axes = {key for point in points for key in (*point.overrides, *point.labels)} - base.keys()
    wanted = {key: [*map(str, choices.pop(key))] for key in {*axes, "family", "language"} & choices.keys()}
    if "method" in wanted:
        wanted["method"] = [*(name for name in wanted["method"] if name not in added.names), *added.methods]
    jobs = [Job(*point) for point in points]
    _require_known(wanted, jobs)

    def is_selected(job: Job) -> bool:
        return all(str(job.columns.get(key)) in values for key, values in wanted.items())

    if choices:
        jobs = [_with_setting(job, setting, is_selected(job)) for job in jobs for setting in grid(choices)]
    return Plan(jobs, [job for job in jobs if is_selected(job)], own_data)


class Added(NamedTuple):
    names: list[str]  # as the user typed them
    methods: dict[str, Overrides]  # by label, with a label for each combination of their settings


def _added_methods(names: list[str], choices: Choices, suite: Config) -> Added:
    """Takes the added models' own settings out of `choices`, so that the suite's methods keep theirs."""
    if names and not any(isinstance(entry.get("method"), dict) for entry in suite["grids"]):
        raise TadlError("add= needs a suite with a `method` axis, as in method: {knn: {model: knn}}. Give it one.")
    settings_of = {name: {f"model.{key}" for key in parts.preset_for("model", name)} for name in names}
    own_keys = {name: [key for key in choices if ".".join(key.split(".")[:2]) in settings_of[name]] for name in names}
    methods = {}
    for name in names:
        for settings in grid({key: choices[key] for key in own_keys[name]}):
            varied = [f"{key.partition('.')[2]}={value}" for key, value in settings.items() if len(choices[key]) > 1]
            methods[" ".join([name, *varied])] = {"model": name} | settings
    for key in dict.fromkeys(key for keys in own_keys.values() for key in keys):
        del choices[key]
        log.info(f"{key} is set for the added model only.")
    return Added(names, methods)


def grid_points(entry: Config, base: Overrides, added: Added) -> list[Point]:
    """The product of a grid's axes. An axis is a value, a list, or labels that each stand for some overrides."""
    axes: list[list[Point]] = []
    for key, values in entry.items():
        if isinstance(values, dict):
            axis = [Point(point, {key: label}) for label, each in values.items() for point in grid(_as_lists(each))]
            if key == "method":
                axis = [point for point in axis if point.labels[key] not in added.methods]
                axis += [Point(overrides, {key: label}) for label, overrides in added.methods.items()]
            axes.append(axis)
        elif key in LABELS:
            axes.append([Point({}, {key: value}) for value in _as_list(values)])
        elif key != "specific":
            axes.append([Point({key: value}, {}) for value in _as_list(values)])
    return [_joined([Point(base, {}), *along_axes]) for along_axes in product(*axes)]


def _joined(points: list[Point]) -> Point:
    overrides = {key: value for point in points for key, value in point.overrides.items()}
    return Point(overrides, {key: value for point in points for key, value in point.labels.items()})


def _is_of_data(key: str) -> bool:
    return key.partition(".")[0] in ("data", "normal_class")


def _has_other_data(choices: Choices, points: list[Point]) -> bool:
    return not {str(point.overrides.get("data")) for point in points}.issuperset(choices.get("data", []))


def _on_own_data(points: list[Point], base: Overrides, of_data: Choices) -> list[Point]:
    """Each of the suite's methods once, on the user's data. With no normal_class, each class is normal in turn."""
    methods = {}
    for overrides, labels in points:
        kept = {key: value for key, value in overrides.items() if not _is_of_data(key) or key in base.keys() - {"data"}}
        point = Point(kept, {key: value for key, value in labels.items() if key != "task"})
        methods[repr(point)] = point
    tasks = [task for each in grid({"normal_class": [EACH]} | of_data) for task in _expand_each(each)]
    labelled = [
        Point(task, {"task": f"{Path(task['data']).stem} {task['normal_class']}", "family": "own", "language": "own"})
        for task in tasks
    ]
    return [_joined([method, task]) for task in labelled for method in methods.values()]


def _expand_each(overrides: Overrides) -> list[Overrides]:
    key = next((key for key in ("data.language", "normal_class") if overrides.get(key) == EACH), None)
    if key is None:
        return [overrides]
    of_data = {name: value for name, value in overrides.items() if name.partition(".")[0] == "data" and name != key}
    data = configure(of_data)["data"]
    if key == "data.language" and "languages" not in data:
        raise TadlError("data.language: each needs a named data set. Leave it out for a file.")
    values = data["languages"] if key == "data.language" else class_names(data)
    return [each for value in values for each in _expand_each(overrides | {key: value})]


def _require_known(wanted: dict[str, list[str]], jobs: list[Job]) -> None:
    for key, values in wanted.items():
        known = dict.fromkeys(str(job.columns[key]) for job in jobs if job.columns.get(key) is not None)
        for value in set(values) - known.keys():
            raise TadlError(f"{unknown(f'{key} in this suite', value, known)} add=<model> adds a model.")


def _with_setting(job: Job, setting: Overrides, selected: bool) -> Job:
    """A setting such as encoder.epochs need only suit the jobs that will run."""
    try:
        return Job(job.overrides | setting, job.labels)
    except TadlError:
        if selected:
            raise
        return job


def _as_list(values: Any) -> list[Any]:
    return values if isinstance(values, list) else [values]


def _as_lists(overrides: Overrides) -> Choices:
    return {key: _as_list(values) for key, values in overrides.items()}
