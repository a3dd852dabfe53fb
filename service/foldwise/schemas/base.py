"""The base classes and scalar types of the contract."""

from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetPydanticSchema,
    ValidationError,
    model_validator,
)
from pydantic_core import CoreSchema, InitErrorDetails, PydanticCustomError, core_schema

from foldwise.wording import quote, suggest

MAX_LISTED = 1000

Task = Literal["classification", "regression"]


class Parameters(BaseModel):
    """What a caller sends as text, in a query or a form. An unknown name is refused."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, protected_namespaces=())

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_fields(cls, data: Any) -> Any:
        unknown = [key for key in data if key not in cls.model_fields] if isinstance(data, dict) else []
        errors = [
            InitErrorDetails(
                type=problem("unknown_field", f"Unknown field {quote(key)}. {suggest(key, cls.model_fields)}"),
                loc=(key,),
                input=None,
            )
            for key in unknown[:20]
        ]
        if errors:
            raise ValidationError.from_exception_data(cls.__name__, errors)
        return data


class Request(Parameters):
    """What a caller sends as JSON. Nothing is coerced: `"0.5"` is not a number, nor is `true`."""

    model_config = ConfigDict(strict=True)


class Reply(BaseModel):
    """What the service sends. A field that does not apply is null, never absent."""

    model_config = ConfigDict(protected_namespaces=(), from_attributes=True)


def problem(code: str, message: str) -> PydanticCustomError:
    """For a validator to raise. The message goes in as a value, since it may quote a caller's braces."""
    return PydanticCustomError(code, "{message}", {"message": message})


def _whole(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _printable(text: str) -> str:
    if "\0" in text:
        raise problem("nul_character", "This text cannot hold the NUL character.")
    return text


def _scalar(message: str, *choices: CoreSchema) -> GetPydanticSchema:
    """One error for a bad value, not one for each type that it is not."""
    schema = core_schema.union_schema(
        [
            *choices,
            core_schema.int_schema(strict=True),
            core_schema.float_schema(strict=True, allow_inf_nan=False),
            core_schema.bool_schema(strict=True),
        ],
        mode="left_to_right",
        custom_error_type="invalid_value",
        custom_error_message=message,
    )
    return GetPydanticSchema(lambda _type, _handler: schema)


# JSON has one kind of number, so 8.0 is as whole as 8.
WHOLE = BeforeValidator(_whole)
Count = Annotated[int, Field(ge=1, le=2**31 - 1), WHOLE]
Name = Annotated[str, Field(min_length=1, max_length=200), AfterValidator(_printable)]
Label = Annotated[
    str | int | float | bool,
    _scalar(
        "A label is a text that is not empty, a finite number or a boolean. Leave out rows that have none",
        core_schema.str_schema(strict=True, min_length=1),
    ),
]
Cell = Annotated[
    str | int | float | bool | None,
    _scalar(
        "A cell is a text, a finite number or a boolean, or null where it is missing",
        core_schema.str_schema(strict=True),
        core_schema.none_schema(),
    ),
]
# A long column stops at its first bad entry, or a million errors would be gathered.
Numbers = Annotated[list[float], Field(min_length=1, fail_fast=True)]
Labels = Annotated[list[Label], Field(min_length=1, fail_fast=True)]
Cells = Annotated[list[Cell], Field(fail_fast=True)]


class Warning(Reply):
    """The answer stands, but its reader should know this."""

    code: str
    message: str


class PageQuery(Parameters):
    limit: int = Field(default=100, ge=1, le=MAX_LISTED)
    cursor: Name | None = Field(default=None, description="The `next_cursor` of the page before.")


class FileQuery(Parameters):
    format: Literal["csv", "parquet"] = "csv"


class TableQuery(Parameters):
    format: Literal["json", "csv", "parquet"] = "json"
