"""A reader for sentence templates, with a relation and a template on each row."""

from pathlib import Path

from lm4kg.core.errors import InputError
from lm4kg.core.files import read_lines
from lm4kg.core.terms import normalize_relation
from lm4kg.loaders.formats.fixed_columns import ColumnSchema, read_table

_COLUMNS = ColumnSchema({"relation": (), "template": ("sentence",)}, required=2)


def read_templates(path: Path) -> dict[str, str]:
    """Return the template of each relation in the file at `path`."""

    def build_entry(cells: dict[str, str]) -> tuple[str, str]:
        if "{start" in cells["relation"]:
            raise InputError("the relation column contains a template; put the relation first")
        return normalize_relation(cells["relation"]), " ".join(cells["template"].split())

    return dict(read_table(path, read_lines(path), _COLUMNS, build_entry))
