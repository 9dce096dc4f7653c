"""What the service takes and gives, and its limits. The docstrings and descriptions appear at /docs."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from tadl.component import Rate

MOST_BYTES, MOST_TEXTS, MOST_EXPLAINED = 4_000_000, 1000, 50  # in a request


class Question(BaseModel):
    model_config = ConfigDict(extra="forbid", json_schema_extra={"examples": [{"texts": ["Where is my parcel?"]}]})

    texts: list[str] = Field(max_length=MOST_TEXTS, description="None may be blank.")
    explain: bool = Field(False, description=f"Adds an explanation to each result, for up to {MOST_EXPLAINED} texts.")
    false_alarm_rate: Rate | None = Field(None, description="Takes the place of the service's own, for this request.")


class Why(BaseModel):
    passage: tuple[int, int] = Field(description="The start and end of the text's oddest part, in characters.")
    excerpt: str = Field(description="That part as it was read, without any markup.")
    words: list[tuple[str, float]] = Field(description="How far its score falls without each word, largest first.")
    views: dict[str, float] = Field(description="Each view of the text, in standard deviations of normal text.")
    view: str | None = Field(description="The view that counted most.")
    nearest: list[str] = Field(description="The nearest training texts, if the service was started with nearest=.")


class Result(BaseModel):
    score: float = Field(description="Higher is stranger.")
    p_value: float | None = Field(description="The chance that a normal text scores as high. Null with calibration=0.")
    anomaly: bool | None = Field(description="Whether the text is flagged. Null with calibration=0.")
    reason: str = Field(description="Why it is flagged. It is empty for any other text.")
    category: Any = Field(None, description="The likeliest, if the run was fitted with categories.")
    explanation: Why | None = Field(None, description="If it was asked for.")


class Answer(BaseModel):
    results: list[Result] = Field(description="One for each text, in order.")


class Health(BaseModel):
    status: Literal["ok"]
    loaded_at: str = Field(description="When the run in use was loaded.")
    is_current: bool = Field(description="False while the folder holds a run that cannot be loaded.")


class Refusal(BaseModel):
    detail: str = Field(description="The cause and the remedy.")
