"""An upload as a multipart form.

FastAPI would hold the whole file in the system's temporary folder before any limit could be applied.
"""

import os
from contextlib import closing
from pathlib import Path
from typing import Any, get_origin

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import Field, File, FormParser, parse_options_header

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
        await spool.drain(request, form.write, _OPTIONS_BYTES)
        return form.options()
    except (FormParserError, UnicodeDecodeError) as error:
        detail = f"The body is not a whole, valid form ({error}). Let your HTTP client write it, and its content type."
        raise ProblemError(400, "bad_request", detail) from None


class _Form:
    def __init__(self, boundary: bytes, spool: Spool) -> None:
        self._spool = spool
        self._values: dict[str, list[bytes]] = {}
        self._has_ended = False
        config = {"UPLOAD_DIR": str(spool.path.parent), "UPLOAD_DELETE_TMP": False, "MAX_MEMORY_FILE_SIZE": 0}
        self._parser = FormParser(_MEDIA_TYPE, self._on_field, self._on_file, self._on_end, boundary, config=config)

    def write(self, data: bytes) -> None:
        self._parser.write(data)
        if self._parser.bytes_received - self._spool.size > _OPTIONS_BYTES:
            message = f"The form's options take more than {_OPTIONS_BYTES // MB} MB. Send the table as `file`."
            raise TooLargeError("body_too_large", message)

    def options(self) -> UploadOptions:
        if not self._has_ended:
            raise FormParserError("its last boundary is missing")
        if "file" not in self._values:
            raise InvalidInputError(
                "invalid_request", "The form has no `file`; in curl, add `-F file=@data.csv`.", "file"
            )
        fields = {name: [value.decode() for value in values] for name, values in self._values.items() if name != "file"}
        given: dict[str, Any] = {name: each if name in _REPEATABLE else each[0] for name, each in fields.items()}
        given["name"] = given.get("name") or self._values["file"][0].decode(errors="replace").replace("\0", "")[:200]
        try:
            return UploadOptions.model_validate(given)
        except ValidationError as error:
            raise RequestValidationError([each | {"loc": ("body", *each["loc"])} for each in error.errors()]) from None

    def _on_field(self, field: Field) -> None:
        if field.field_name == b"file":
            message = "`file` must be a file with a name; in curl, write `-F file=@data.csv`."
            raise InvalidInputError("invalid_request", message, "file")
        self._keep(field.field_name, field.value)

    def _on_file(self, file: File) -> None:
        """Some HTTP clients send every field as a file."""
        with closing(file):
            if file.in_memory:
                file.flush_to_disk()
        path = Path(os.fsdecode(file.actual_file_name or b""))
        if file.field_name == b"file":
            self._keep(file.field_name, file.file_name)
            path.rename(self._spool.path)
        else:
            self._keep(file.field_name, path.read_bytes() if file.size <= _OPTIONS_BYTES else None)
            # Off the disk, it counts among the options.
            path.unlink()

    def _on_end(self) -> None:
        self._has_ended = True

    def _keep(self, field_name: bytes | None, value: bytes | None) -> None:
        name = (field_name or b"").decode(errors="replace")
        if name not in _FIELDS:
            raise InvalidInputError("unknown_field", f"Unknown field {quote(name)}. {suggest(name, _FIELDS)}", name)
        if name in self._values and name not in _REPEATABLE:
            message = f"The field {quote(name)} is given twice, but takes one value. Give it once."
            raise InvalidInputError("invalid_request", message, name)
        self._values.setdefault(name, []).append(value or b"")
