"""The jobs of a suite: its grids, as the user's choices select among them, add to them and change them."""

import re
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from tadl.data.splits import class_names
from tadl.experiments.jobs import Job
from tadl.experiments.selection import select, unvaried_settings
from tadl.messages import TadlError, log
from tadl.settings import parts
from tadl.settings.config import Config, configure
from tadl.settings.overrides import Overrides, grid
from tadl.workflows.run_config import new_detector, uses_categories

Choices = dict[str, list[Any]]
LABELS = ("grid", "task", "method")  # axes that only name their jobs, even when they hold one value
CATEGORIES = "data.category_column"
EACH = "each"  # stands for all of a data set's languages or classes
_KEEPS_THE_EXPERIMENT = re.compile(
    r"launcher|logger|keep_text|(ray|wandb)\..*|trainer\.(accelerator|devices|deterministic|enable_.*)"
    r"|data\.path|encoder\.threads"
)


class Point(NamedTuple):
    overrides: Overrides
    labels: dict[str, Any]


class Plan(NamedTuple):
    jobs: list[Job]  # all of the suite's, as earlier runs into the same folder may have done some
    selected: list[Job]
    own_data: list[str]  # the user's data, if it took the place of the suite's


class Added(NamedTuple):
    """A model, encoder or transform from add=, with one combination of its settings."""

    role: str
    name: str
    preset: Config
    label: str
    overrides: Overrides


def plan(suite: Config, choices: Choices) -> Plan:
    """A key that the suite varies for the named jobs selects among them. Any other is set for every job."""
    choices, base = dict(choices), suite.get("base", {})
    added = _take_added(choices)
    points = _points(suite["grids"], base, added)
    own_data = choices["data"] if _has_other_data(choices, points) else []
    if own_data:
        of_data = {key: choices.pop(key) for key in list(choices) if _is_of_data(key)}
        portable = [entry for entry in suite["grids"] if not entry.get("specific")]
        points = _on_own_data(_points(portable, base, added), base, of_data)
    points = _expanded(points)

    axes = {key for point in points for key in (*point.overrides, *point.labels)} - base.keys()
    wanted = {key: choices.pop(key) for key in {*axes, "family", "language"} & choices.keys()}
    jobs = [Job(*point) for point in points]
    always = {each.name for each in added} | {each.label for each in added}
    choices |= {key: wanted.pop(key) for key in unvaried_settings(jobs, wanted, always)}
    selected = select(jobs, wanted, always)
    if choices:
        variants = {job: [_with_setting(job, setting) for setting in grid(choices)] for job in jobs}
        jobs, selected = ([each for job in some for each in variants[job]] for some in (jobs, selected))
    return Plan(jobs, selected, own_data)


def _take_added(choices: Choices) -> list[Added]:
    """Takes add= out of `choices`, with the added parts' own settings, so that the suite's methods keep theirs."""
    added, taken = [], Choices()
    for name in choices.pop("add", []):
        role, preset = _role_and_preset(name)
        own = {key: values for key, values in choices.items() if _is_setting_of(role, preset, key)}
        for settings in grid(own):
            varied = [f"{key.partition('.')[2]}={value}" for key, value in settings.items() if len(own[key]) > 1]
            added.append(Added(role, name, preset, " ".join([name, *varied]), {role: name} | settings))
        taken |= own
    for key in taken:
        del choices[key]
        log.info(f"{key} is set only for what add= names.")
    return added


def _role_and_preset(name: str) -> tuple[str, Config]:
    refusals = []
    for role in parts.PARTS:
        try:
            return role, parts.preset_for(role, name)
        except TadlError as error:
            refusals.append(error)
    raise refusals[0]


def _is_setting_of(role: str, preset: Config, key: str) -> bool:
    group, _, setting = key.partition(".")
    return group == role and setting.partition(".")[0] in preset


def _points(grids: list[Config], base: Overrides, added: list[Added]) -> list[Point]:
    points = [point for entry in grids for point in grid_points(entry, base, added)]
    labels = {label for point in points for label in point.labels.values()}
    if any(each.label not in labels for each in added):
        raise TadlError("add= needs a suite with a `method` axis, as in method: {knn: {model: knn}}. Give it one.")
    return points


def grid_points(entry: Config, base: Overrides, added: list[Added]) -> list[Point]:
    """The product of a grid's axes."""
    axes = {key: _axis(key, values) for key, values in entry.items() if key != "specific"}
    for each in added:
        if key := _axis_for(each.role, entry, axes):
            others = [point for point in axes[key] if point.labels.get(key, point.overrides.get(key)) != each.label]
            axes[key] = [*others, Point(each.overrides, {key: each.label})]
    points = [_joined([Point(base, {}), *along_axes]) for along_axes in product(*axes.values())]
    for each in added:
        suited = (_suited_to(each, point) if each.label in point.labels.values() else point for point in points)
        points = list({repr(point): point for point in suited if point}.values())
    return points


def _suited_to(added: Added, point: Point) -> Point | None:
    """Without what the grid sets for its own parts and this one lacks, such as encoder.truncate."""
    reads = parts.class_of(added.preset).reads if added.role == "model" else "vectors"
    if reads != "vectors" and point.overrides.get("transform", "none") != "none":
        return None
    unused = ("encoder", "transform") if reads == "texts" else ()
    of_role = [key for key in point.overrides if key.startswith(f"{added.role}.")]
    lacking = {key for key in of_role if not _is_setting_of(added.role, added.preset, key)}
    kept = {
        key: value for key, value in point.overrides.items() if key not in lacking and key.split(".")[0] not in unused
    }
    return Point(kept, point.labels | {"added": added.label})


def _axis(key: str, values: Any) -> list[Point]:
    """An axis is a value, a list, or labels that each stand for some overrides."""
    if isinstance(values, dict):
        return [Point(point, {key: label}) for label, each in values.items() for point in grid(_as_lists(each))]
    return [Point({}, {key: value}) if key in LABELS else Point({key: value}, {}) for value in _as_list(values)]


def _axis_for(role: str, entry: Config, axes: dict[str, list[Point]]) -> str | None:
    """An encoder or transform joins the grid's own, if it compares any. All else is one more method."""
    compared = [key for key, axis in axes.items() if len(axis) > 1 and all(role in point.overrides for point in axis)]
    if role != "model" and compared:
        return compared[0]
    return "method" if isinstance(entry.get("method"), dict) else None


def _joined(points: list[Point]) -> Point:
    overrides = {key: value for point in points for key, value in point.overrides.items()}
    return Point(overrides, {key: value for point in points for key, value in point.labels.items()})


def _is_of_data(key: str) -> bool:
    return key.partition(".")[0] in ("data", "normal_class")


def _has_other_data(choices: Choices, points: list[Point]) -> bool:
    return not {str(point.overrides.get("data")) for point in points}.issuperset(choices.get("data", []))


def _on_own_data(points: list[Point], base: Overrides, of_data: Choices) -> list[Point]:
    """Each of the suite's methods once, on the user's data. With no normal_class, each class is normal in turn."""
    general = {*base, CATEGORIES} - {"data", "normal_class"}  # such as data.limit
    methods = {}
    for overrides, labels in points:
        kept = {key: value for key, value in overrides.items() if key in general or not _is_of_data(key)}
        point = Point(kept, {key: value for key, value in labels.items() if key != "task"})
        methods[repr(point)] = point
    tasks = [task for each in grid({"normal_class": [EACH]} | of_data) for task in _expand_each(each)]
    labelled = [
        Point(task, {"task": f"{Path(task['data']).stem} {task['normal_class']}", "family": "own", "language": "own"})
        for task in tasks
    ]
    return [_on_task(method, task) for task in labelled for method in methods.values()]


def _on_task(method: Point, task: Point) -> Point:
    """The user's categories go only to the methods that learn from them, unless the suite keeps them from one."""
    joined = _joined([method, task])
    if task.overrides.get(CATEGORIES):
        is_kept_from = method.overrides.get(CATEGORIES, "auto") is None
        if is_kept_from or not uses_categories(new_detector(configure(joined.overrides))):
            joined.overrides[CATEGORIES] = None
    return joined


def _expanded(points: list[Point]) -> list[Point]:
    """A point for each language and class that `each` stands for. A data set is asked for those only once."""
    expanded, tasks = [], dict[str, list[Overrides]]()
    for overrides, labels in points:
        of_data = {key: value for key, value in overrides.items() if _is_of_data(key)}
        if repr(of_data) not in tasks:
            tasks[repr(of_data)] = _expand_each(of_data)
        expanded += [Point(overrides | task, labels) for task in tasks[repr(of_data)]]
    return expanded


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


def _with_setting(job: Job, setting: Overrides) -> Job:
    changes = " ".join(f"{key}={value}" for key, value in setting.items() if not _KEEPS_THE_EXPERIMENT.fullmatch(key))
    return Job(job.overrides | setting, job.labels | ({"changed": changes} if changes else {}))


def _as_list(values: Any) -> list[Any]:
    return values if isinstance(values, list) else [values]


def _as_lists(overrides: Overrides) -> Choices:
    return {key: _as_list(values) for key, values in overrides.items()}
