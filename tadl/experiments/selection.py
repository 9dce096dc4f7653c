"""Which of a suite's jobs the user's values select."""

from typing import Any

from tadl.experiments.jobs import Job
from tadl.messages import TadlError, log, unknown

Wanted = dict[str, list[str]]


def select(jobs: list[Job], choices: dict[str, list[Any]], added: set[str]) -> list[Job]:
    """The jobs that have a wanted value for every key. What is `added` is always wanted.

    A setting selects only among the jobs that have it, so that detector=cvdd,linear model.heads=1 runs both detectors.
    """
    wanted = {key: [*map(str, values)] for key, values in choices.items()}
    _require_known(jobs, wanted, added)

    def has(job: Job, key: str) -> bool:
        return _has(job, key, [*wanted[key], *added])

    def values_of(job: Job) -> set[tuple[str, str]]:
        return {(key, str(job.columns.get(key))) for key in wanted}

    possible = [job for job in jobs if all(has(job, key) or ("." in key and key not in job.columns) for key in wanted)]
    exact = {job for job in possible if all(has(job, key) for key in wanted)}
    named = {(key, value) for key, values in wanted.items() for value in values}
    unmet = named.difference(*map(values_of, exact))
    selected = [job for job in possible if job in exact or unmet & values_of(job)]
    if not exact:
        raise TadlError(
            f"No job of this suite has all of those values of {' and '.join(wanted)}. Select by fewer keys."
        )
    for key, value in sorted(unmet.difference(*map(values_of, selected))):
        log.info(f"Warning: no job with {key}={value} has the other values that you select, so none runs.")
    return selected


def unvaried_settings(jobs: list[Job], choices: dict[str, list[Any]], added: set[str]) -> list[str]:
    """The settings among `choices` that the jobs which the other keys name do not have, and so cannot select."""
    names = {key: [*map(str, values), *added] for key, values in choices.items() if "." not in key}
    named = [job for job in jobs if all(_has(job, key, values) for key, values in names.items())]
    return [key for key in choices if key not in names and not any(key in job.columns for job in named)]


def _has(job: Job, key: str, values: list[str]) -> bool:
    return str(job.columns.get(key)) in values


def _require_known(jobs: list[Job], wanted: Wanted, added: set[str]) -> None:
    for key, values in wanted.items():
        known = dict.fromkeys(str(job.columns[key]) for job in jobs if job.columns.get(key) is not None)
        for value in set(values) - known.keys() - added:
            raise TadlError(f"{unknown(f'{key} in this suite', value, known)} For others, use add= or copy the suite.")
