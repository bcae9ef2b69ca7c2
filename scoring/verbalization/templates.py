"""The built-in templates."""

from lm4kg.scoring.settings import DATA


def read_builtin_templates() -> dict[str, str]:
    """Return the built-in template of each ConceptNet and WebChild relation."""
    _header, *rows = (DATA / "templates.tsv").read_text("utf-8").splitlines()
    return dict(row.split("\t") for row in rows)
