"""Reads replies into the schemas' types, though a newer server may have added fields, codes and kinds."""

from functools import cache
from types import UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError
from typing_extensions import TypeAliasType

from foldwise.schemas.base import Reply

M = TypeVar("M", bound=BaseModel)


class UnknownKind(Reply):
    """A model, split, search or parameter of a kind that this version does not know."""

    model_config = ConfigDict(extra="allow")
    kind: str


class Items(Reply):
    """A list that comes whole."""

    items: list[Any]


def read(shape: type[M], value: Any) -> M:
    """Raises ValueError where the value is not of that shape at all."""
    reply: M = _read(shape, value)
    return reply


def _read(annotation: Any, value: Any) -> Any:
    try:
        return _adapter(annotation).validate_python(value)
    except ValidationError as error:
        # The schemas are the server's too, so the requests that a reply echoes are read as strictly as ours would be.
        refusal = error
    for choice in _choices(annotation):
        origin, parts = get_origin(choice), get_args(choice)
        if origin is Literal and isinstance(value, str):
            return value
        if origin is list and isinstance(value, list):
            return [_read(parts[0], item) for item in value]
        if origin is dict and isinstance(value, dict):
            return {key: _read(parts[1], item) for key, item in value.items()}
        if type(value) is choice or (choice is float and type(value) is int):
            # Beyond a limit that has since been widened.
            return value
    shapes = [choice for choice in _choices(annotation) if isinstance(choice, type) and issubclass(choice, BaseModel)]
    if not (shapes and isinstance(value, dict)):
        raise refusal
    fitting = [shape for shape in shapes if len(shapes) == 1 or value.get("kind") in _tags(shape)]
    return _read_fields(fitting[0], value) if fitting else UnknownKind.model_validate(value)


def _read_fields(shape: type[M], value: dict[str, Any]) -> M:
    fields = shape.model_fields
    if absent := [name for name, field in fields.items() if field.is_required() and name not in value]:
        raise ValueError(f"{shape.__name__} lacks {', '.join(absent)}")
    return shape.model_construct(
        **{name: _read(field.annotation, value[name]) for name, field in fields.items() if name in value}
    )


def _choices(annotation: Any) -> list[Any]:
    """The plain types that it allows."""
    if isinstance(annotation, TypeAliasType):
        return _choices(annotation.__value__)
    if get_origin(annotation) is Annotated:
        return _choices(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return [choice for member in get_args(annotation) for choice in _choices(member)]
    return [annotation]


def _tags(shape: type[BaseModel]) -> tuple[str, ...]:
    return get_args(shape.model_fields["kind"].annotation)


@cache
def _adapter(annotation: Any) -> TypeAdapter[Any]:
    return TypeAdapter(annotation)
