"""The HTML report of `tadl drift`."""

from tadl.drift.periods import Period
from tadl.web.charts import timeline
from tadl.web.pages import fill


def render(name: str, periods: list[Period], every: str | None, verdict: str, rate: float) -> str:
    charts = {}
    if every:
        gains = [sum(max(0, topic.share_now - topic.share_then) for topic in each.topics) for each in periods]
        flagged = [each.flagged for each in periods if each.flagged is not None]
        charts = {
            "gains": any(gains) and timeline(periods, gains),
            "flags": flagged and timeline(periods, flagged, rate),
        }
    return fill("drift.html", name=name, periods=periods, every=every, verdict=verdict, rate=rate, **charts)
