"""Tests a file for drift, whole or period by period."""

import json
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import TextIO

from tadl.component import Rate, checked
from tadl.data.periods import Every, periods_of
from tadl.data.reader import open_table
from tadl.data.splits import is_file
from tadl.data.table import Table
from tadl.detector import load
from tadl.drift import LEVEL
from tadl.drift.periods import Period, over_time
from tadl.messages import TadlError, excerpt, log, p_figure, p_phrase
from tadl.settings.config import Config, input_paths
from tadl.storage import runs
from tadl.storage.atomic import atomic_file, readers_of
from tadl.workflows.outputs import named_outputs, require_harmless
from tadl.workflows.run_config import read_config

MOST_PERIODS = 1000
PRINTED_TOPICS = 3  # of a period


def check_file(options: Config, output: TextIO) -> bool:
    """Returns whether there is drift. `output` takes the JSON, for out=-."""
    if not is_file(options["data"]):
        raise TadlError("tadl drift reads a file: data=new.csv.")
    level = checked("level", LEVEL if options["level"] is None else options["level"], Rate)
    every = checked("every", options["every"] or "week", Every) if options["data"]["time_column"] else None
    if options["every"] and not every:
        raise TadlError("every= needs the times. Set data.time_column to the column that holds them.")
    run = Path(options["run"]).expanduser()
    trained = read_config(run)
    table = open_table(options["data"], trained.get("text_column"))
    paths = named_outputs(options, {"out": (".json",), "report": (".html", ".htm")})
    require_harmless(paths, [table.path, *input_paths(trained)], run)

    with ExitStack() as held:
        # A shrinking topic's examples are training text.
        readers = {key: readers_of([table.path], path) & runs.readers_of_run(run) for key, path in paths.items()}
        drafts = {key: held.enter_context(atomic_file(path, readers[key])) for key, path in paths.items()}
        batches, detector = _batches(table, options["data"], every), load(run, options["module"] or ())
        periods = over_time(detector.scorer_, batches, detector.false_alarm_rate, level, detector.seed)
        if "out" in drafts:
            drafts["out"].write_text(_as_json(periods, every, level), "utf-8")
        if "report" in drafts:
            from tadl.web.drift_report import render  # slow to import

            page = render(table.path.name, periods, every, _verdict(periods, every, level), detector.false_alarm_rate)
            drafts["report"].write_text(page, "utf-8", errors="replace")
    if options["out"] == "-":
        output.write(_as_json(periods, every, level))
    log.info("\n".join([*(_rows(periods, every) if every else _topics(periods[0])), _verdict(periods, every, level)]))
    if paths:
        log.info(f"Wrote {', '.join(map(str, paths.values()))}")
    return any(period.drifted for period in periods)


def _batches(table: Table, data: Config, every: Every | None) -> dict[str | None, list[str]]:
    """The texts of each period, earliest first."""
    column = table.column(data["time_column"]) if every else 0
    texts, cells = zip(*((table.text_of(row), row[column]) for row in table.rows()), strict=True)
    if not any(texts):
        raise TadlError(f"{table.path} has no record with a text. Check data.text_column.")
    if not every:
        return {None: [*filter(None, texts)]}
    day_first, batches = checked("data.day_first", data["day_first"], bool | None), defaultdict(list)
    starts = periods_of(
        [cell if text else None for text, cell in zip(texts, cells, strict=True)], every, day_first, table.path
    )
    for row, start in starts.dropna().items():
        batches[start].append(texts[row])
    if not batches:
        raise TadlError(f"The column {data['time_column']} of {table.path} is empty. Check data.time_column.")
    if len(batches) > MOST_PERIODS:
        raise TadlError(f"There are {len(batches):,} {every}s, and the limit is {MOST_PERIODS:,}. Set a longer every=.")
    if left_out := starts.isna().sum():
        log.info(f"Records of {table.path.name} that are left out, with no text or no time: {left_out:,}.")
    return dict(sorted(batches.items()))


def _as_json(periods: list[Period], every: str | None, level: float) -> str:
    overall = {"p_value": min(each.p_value for each in periods), "drifted": any(each.drifted for each in periods)}
    return json.dumps(overall | {"level": level, "every": every, "periods": [*map(asdict, periods)]}, indent=2) + "\n"


def _verdict(periods: list[Period], every: str | None, level: float) -> str:
    drifted, first = [each for each in periods if each.drifted], periods[0]
    tested = f"{len(periods):,} {every}{'s' * (len(periods) > 1)}" if every else f"{first.texts:,} texts"
    if not drifted:
        least = p_phrase(min(each.p_value for each in periods))
        return f"No drift was found in {tested} ({least}, at a level of {level:g})."
    if every:
        return f"The text has shifted in {len(drifted):,} of {tested}, first in that of {drifted[0].start}."
    shifted = f"The text has shifted since training ({p_phrase(first.p_value)})."
    return shifted if first.topics else f"{shifted} No one topic accounts for it."


def _topics(period: Period) -> list[str]:
    return [
        line
        for topic in period.topics
        for line in (f"  {topic}", *(f"      {excerpt(text)}" for text in topic.examples[:1]))
    ]


def _rows(periods: list[Period], every: str) -> list[str]:
    lines = [f"  {every:<16} {'texts':>9} {'flagged':>8} {'p':>8}"]
    for each in periods:
        flagged = "" if each.flagged is None else f"{each.flagged:.1%}"
        figures = f"  {each.start:<16} {each.texts:>9,} {flagged:>8} {p_figure(each.p_value):>8}"
        first, *further = [*map(str, each.topics[:PRINTED_TOPICS])] or ["drift, in no one topic" * each.drifted]
        lines += [f"{figures}  {first}".rstrip(), *(f"{'':{len(figures)}}  {line}" for line in further)]
    return lines
