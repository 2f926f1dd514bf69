"""What every part of the study file's schema shares."""

import re
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic_core import ErrorDetails, PydanticCustomError

from bo_tuner.core import InputError, suggest
from bo_tuner.core.expression import Arities, parse


def _refuse_truth_value(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("a number is needed, not true or false")
    return value


def _pair(given: Any) -> Any:
    if not isinstance(given, list | tuple) or len(given) != 2:
        raise ValueError(f"write [low, high], with null for an open side, not {given!r:.60}")
    return given


def _ordered(bounds: tuple[float | None, float | None]) -> tuple[float | None, float | None]:
    low, high = bounds
    if low is not None and high is not None and low >= high:
        raise ValueError(f"the lower limit {low} must be below the upper limit {high}")
    return bounds


def _absolute(name: str) -> str:
    if not re.fullmatch(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", name, re.ASCII):
        raise ValueError(f"'{name}' is not a ROS name, such as /legs/odom")
    return name if name.startswith("/") else f"/{name}"


def expression_of(reductions: Arities) -> AfterValidator:
    """Lets through the text of an expression that may call these functions."""

    def checked(text: str) -> str:
        try:
            parse(text, reductions)
        except InputError as error:
            is_cut = text.count("(") > text.count(")") or text.count("[") > text.count("]")
            raise ValueError(f"{error}{'. Inside { } or [ ], put it in quotes' * is_cut}") from None
        return text

    return AfterValidator(checked)


Number = Annotated[float, Field(allow_inf_nan=False), BeforeValidator(_refuse_truth_value)]
Count = Annotated[int, BeforeValidator(_refuse_truth_value)]
Range = Annotated[tuple[Number | None, Number | None], BeforeValidator(_pair), AfterValidator(_ordered)]
RosName = Annotated[str, AfterValidator(_absolute)]


def key_error(path: tuple[str | int, ...], message: str) -> PydanticCustomError:
    """An error about a key below the section being validated, so that it gets that key's line."""
    return PydanticCustomError("key", "{message}", {"path": path, "message": message})


def error_path(detail: ErrorDetails) -> tuple[str | int, ...]:
    location = (part for part in detail["loc"] if not (isinstance(part, str) and part.startswith(("<", "[key]"))))
    return (*location, *detail.get("ctx", {}).get("path", ()))


def error_cause(detail: ErrorDetails) -> str:
    cause = detail["msg"].removeprefix("Value error, ")
    if detail["type"] == "missing":
        return "this key is required"
    if detail["type"] == "model_type":
        return f"this needs keys below it, not {detail['input']!r:.80}"
    if detail["type"] in ("key", "value_error"):
        return cause
    return f"{cause[0].lower()}{cause[1:]}, not {detail['input']!r:.80}"


class Section(BaseModel):
    """A mapping in the study file. A field's docstring is its entry in the reference page."""

    model_config = ConfigDict(
        frozen=True, use_attribute_docstrings=True, serialize_by_alias=True, ser_json_inf_nan="constants"
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys_only(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        valid = [field.alias or name for name, field in cls.model_fields.items()]
        for key in data:
            if key not in valid:
                raise key_error((key,), f"unknown key. {suggest(str(key), valid)}")
        # A key with nothing after it, such as a section whose lines are all comments, is left out.
        return {key: value for key, value in data.items() if value is not None}

    def replace(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)
