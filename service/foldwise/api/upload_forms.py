"""An upload as a multipart form.

FastAPI would hold the whole file in the system's temporary folder before any limit could be applied.
"""

from typing import Any, get_origin

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from foldwise.api.errors import ProblemError
from foldwise.api.uploads import Spool
from foldwise.errors import InvalidInputError, TooLargeError
from foldwise.schemas.datasets import UploadOptions
from foldwise.tables.limits import MB
from foldwise.wording import quote, suggest

_MEDIA_TYPE = "multipart/form-data"
# Enough to name and type each of 10,000 columns.
_OPTIONS_BYTES = 8 * MB
_FIELDS = ["file", *UploadOptions.model_fields]
_REPEATABLE = [name for name, field in UploadOptions.model_fields.items() if get_origin(field.annotation) is list]


def _form_schema() -> dict[str, Any]:
    schema = UploadOptions.model_json_schema()
    for field in schema["properties"].values():
        # Swagger UI fills a field that has no example with one of its own, such as `string`, and sends that.
        if field.get("default") is None:
            field["examples"] = [""]
    properties = {"file": {"type": "string", "format": "binary"}} | schema["properties"]
    return schema | {"title": "UploadForm", "properties": properties, "required": ["file"]}


# Without `explode`, Swagger UI joins a list's entries with commas.
_ENCODING = {name: {"explode": True} for name in _REPEATABLE}
FORM_BODY = {"required": True, "content": {_MEDIA_TYPE: {"schema": _form_schema(), "encoding": _ENCODING}}}


async def receive_form(request: Request, spool: Spool) -> UploadOptions:
    media_type, parameters = parse_options_header(request.headers.get("content-type"))
    if media_type.lower() != _MEDIA_TYPE.encode():
        detail = f"This route takes a form, as `{_MEDIA_TYPE}`. Send a bare file to `/v1/datasets/raw`."
        raise ProblemError(415, "unsupported_media_type", detail)
    try:
        form = _Form(parameters.get(b"boundary", b""), spool)
        await spool.drain(request, form.parser.write, _OPTIONS_BYTES)
        return form.options()
    except (FormParserError, UnicodeDecodeError) as error:
        detail = f"The body is not a whole, valid form ({error}). Let your HTTP client write it, and its content type."
        raise ProblemError(400, "bad_request", detail) from None


class _Form:
    def __init__(self, boundary: bytes, spool: Spool) -> None:
        self._spool = spool
        self._values: dict[str, list[bytearray]] = {}
        self._headers = bytearray()
        self._name = self._file_name = ""
        self._kept_bytes, self._has_ended = 0, False
        self.parser = MultipartParser(
            boundary,
            {
                "on_header_field": self._on_header,
                "on_header_value": self._on_header,
                "on_header_end": lambda: self._headers.extend(b"\n"),
                "on_headers_finished": self._on_part,
                "on_part_data": self._on_data,
                "on_end": self._on_end,
            },
        )

    def options(self) -> UploadOptions:
        if not self._has_ended:
            raise FormParserError("its last boundary is missing")
        if "file" not in self._values:
            raise InvalidInputError(
                "invalid_request", "The form has no `file`; in curl, add `-F file=@data.csv`.", "file"
            )
        fields = {name: [value.decode() for value in values] for name, values in self._values.items() if name != "file"}
        given: dict[str, Any] = {name: each if name in _REPEATABLE else each[0] for name, each in fields.items()}
        given["name"] = given.get("name") or self._file_name.replace("\0", "")[:200]
        try:
            return UploadOptions.model_validate(given)
        except ValidationError as error:
            raise RequestValidationError([each | {"loc": ("body", *each["loc"])} for each in error.errors()]) from None

    def _on_header(self, data: bytes, start: int, end: int) -> None:
        self._keep(self._headers, data[start:end])

    def _on_part(self) -> None:
        wanted = b"content-disposition"
        found = [line[len(wanted) :] for line in self._headers.split(b"\n") if line.lower().startswith(wanted)]
        self._headers.clear()
        _, parameters = parse_options_header(bytes(found[0]) if found else None)
        self._name = name = parameters.get(b"name", b"").decode(errors="replace")
        if name not in _FIELDS:
            raise InvalidInputError("unknown_field", f"Unknown field {quote(name)}. {suggest(name, _FIELDS)}", name)
        if name in self._values and name not in _REPEATABLE:
            message = f"The field {quote(name)} is given twice, but takes one value. Give it once."
            raise InvalidInputError("invalid_request", message, name)
        self._values.setdefault(name, []).append(bytearray())
        if name == "file":
            if b"filename" not in parameters:
                message = "`file` must be a file with a name; in curl, write `-F file=@data.csv`."
                raise InvalidInputError("invalid_request", message, name)
            self._file_name = parameters[b"filename"].decode(errors="replace")

    def _on_data(self, data: bytes, start: int, end: int) -> None:
        if self._name == "file":
            self._spool.write(data[start:end])
        else:
            self._keep(self._values[self._name][-1], data[start:end])

    def _on_end(self) -> None:
        self._has_ended = True

    def _keep(self, buffer: bytearray, data: bytes) -> None:
        self._kept_bytes += len(data)
        if self._kept_bytes > _OPTIONS_BYTES:
            message = f"The form's options take more than {_OPTIONS_BYTES // MB} MB. Send the table as `file`."
            raise TooLargeError("body_too_large", message)
        buffer += data
