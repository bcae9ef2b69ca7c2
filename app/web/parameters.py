"""Request parameters that several routes share."""

from typing import Annotated

from fastapi import Query
from pydantic import Field

MAX_LIST_LENGTH = 1000

_MAX_TERM_LENGTH = 8000

Term = Annotated[str, Query(min_length=1, max_length=_MAX_TERM_LENGTH)]
TermItem = Annotated[str, Field(min_length=1, max_length=_MAX_TERM_LENGTH)]
Name = Annotated[str, Field(max_length=255)]
"""A language, relation or field name, which a response may repeat for each of its items."""
Limit = Annotated[int, Query(ge=1, le=1000)]
SmallLimit = Annotated[int, Query(ge=1, le=100)]
MinPlausibility = Annotated[float | None, Query(ge=0, le=1)]
