"""Resolution of the scorer that a command uses, from the stored one and the user's overrides."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from lm4kg.core.errors import InputError, ModelError
from lm4kg.scoring.methods import METHODS, get_method
from lm4kg.scoring.methods.protocol import Method
from lm4kg.scoring.schemes import Scheme
from lm4kg.scoring.settings import DeviceConfig, ScorerOverrides, ScorerSettings
from lm4kg.scoring.verbalization.templates import read_builtin_templates


@dataclass(frozen=True)
class GraphScorers:
    """The scorers stored with a graph."""

    by_method: Mapping[str, ScorerSettings] = field(default_factory=dict)
    method: str | None = None
    """The method that scores new edges."""
    rescoring: bool = False
    """Whether a `--rescore` is in progress."""

    @property
    def current(self) -> ScorerSettings | None:
        """The settings of the current method, if there is one."""
        return self.by_method.get(self.method or "")


def supports_scheme(method: Method, scheme: Scheme) -> bool:
    """Return whether `method` writes all the scores that `scheme` needs."""
    return set(scheme.scores) <= set(method.scores)


def resolve_method(
    overrides: ScorerOverrides, scheme: Scheme | None, current: str | None
) -> Method:
    """Return the method named in `overrides`, or else the first that supports them.

    The `current` method is tried first. If `scheme` is given, the method must also support it.
    """
    names = [overrides.method] if overrides.method else [*filter(None, [current]), *METHODS]
    candidates = [m for m in map(get_method, names) if not scheme or supports_scheme(m, scheme)]
    if scheme and not candidates:
        required = " or ".join(name for name, m in METHODS.items() if supports_scheme(m, scheme))
        raise InputError(f"the {scheme.name} scheme goes with --method {required}")
    for method in candidates:
        if method.accepts_overrides(overrides):
            return method
    options = vars(replace(overrides, method=None, weight_file=None))
    given = " and ".join(f"--{name}" for name, value in options.items() if value)
    raise InputError(f"the {candidates[0].name} method cannot take that {given}; see --method")


def resolve_draft(
    graph: GraphScorers,
    overrides: ScorerOverrides,
    scheme: Scheme | None = None,
    *,
    rescore: bool = False,
    has_scores: bool = False,
) -> ScorerSettings | None:
    """Return draft settings to replace the current scorer of `graph`, or None to keep it.

    The method must support `overrides` and `scheme`. If the graph `has_scores`, a change requires
    `rescore`. Repeating an interrupted rescore resumes it, and repeating a finished one restarts
    it.
    """
    overrides = replace(overrides, method=resolve_method(overrides, scheme, graph.method).name)
    if not (current := graph.current):
        return _apply_overrides(overrides, None)
    if overrides.templates == read_builtin_templates() | dict(current.templates):
        overrides = replace(overrides, templates=None)  # only built-in templates were added since
    if not (changes := overrides.find_differences(current)):
        restart = rescore and not graph.rescoring
        return replace(current, round=current.round + 1) if restart else None
    if has_scores and not rescore:
        raise ModelError(
            f"this graph is scored with {current.model} ({current.method}) and you asked for "
            f"another {' and '.join(changes).replace('_', ' ')}; "
            "add --rescore to score every edge again"
        )
    return _apply_overrides(overrides, graph.by_method.get(str(overrides.method), current))


def _apply_overrides(overrides: ScorerOverrides, base: ScorerSettings | None) -> ScorerSettings:
    """Return `base` with `overrides` applied, or the defaults if their method rejects its model."""
    method = resolve_method(overrides, None, base.method if base else None)
    if not base or not method.accepts_overrides(ScorerOverrides(model=base.model)):
        base = ScorerSettings(method.name)
    changes = replace(overrides, method=method.name).find_differences(base)
    if "model" in changes:
        changes["revision"] = overrides.revision
    return replace(base, **changes)


def complete_draft(draft: ScorerSettings, hardware: DeviceConfig) -> ScorerSettings:
    """Return `draft` with its defaults for `hardware` and this release's coefficients."""
    unfitted = replace(draft, coefficients=None, weight_file=None, abstains=False, verifies=False)
    return get_method(draft.method).complete_settings(unfitted, hardware)


def create_settings(
    overrides: ScorerOverrides, hardware: DeviceConfig, base: ScorerSettings | None = None
) -> ScorerSettings:
    """Return complete settings for `hardware`: `overrides` applied to `base` or the defaults."""
    return complete_draft(_apply_overrides(overrides, base), hardware)
