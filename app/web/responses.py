"""JSON responses, and error bodies in the format of ConceptNet's API."""

import string
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

import orjson
from fastapi import Response

REMARK_HEADER = "Lm4kg-Remark"
_MAX_REMARK_LENGTH = 400  # Proxies reject long headers.
_MAX_DETAILS_LENGTH = 1000
_SAFE_CHARACTERS = " " + string.punctuation.replace("%", "")


def create_response(content: Any, status: int = 200, *, remarks: Sequence[str] = ()) -> Response:
    """Return `content` as a JSON response with `status`.

    `remarks` are sent percent-encoded in a header, so that they do not change the type of the body.
    """
    headers = None
    if remarks:
        headers = {
            REMARK_HEADER: quote(". ".join(remarks)[:_MAX_REMARK_LENGTH].strip(), _SAFE_CHARACTERS)
        }
    return Response(orjson.dumps(content), status, headers, "application/json")


def create_error_body(status: int, details: str) -> dict[str, Any]:
    """Return the error object for the HTTP `status` and the message `details`."""
    if len(details) > _MAX_DETAILS_LENGTH:  # It quotes the input; keep the cause and the remedy.
        details = f"{details[: _MAX_DETAILS_LENGTH // 2]}...{details[-_MAX_DETAILS_LENGTH // 2 :]}"
    return {"error": {"status": status, "details": details}}
