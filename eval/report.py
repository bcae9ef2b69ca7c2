"""A self-contained HTML report of the paper's experiments."""

from collections.abc import Iterator, Mapping, Sequence
from html import escape

import numpy as np

from lm4kg.core.arrays import Floats
from lm4kg.eval.paper import ExperimentResult

_WEIGHT_BIN_EDGES = (0.5, 0.9, 1, 5, 20)
_COLOURS = ("#0072b2", "#56b4e9", "#009e73", "#e69f00", "#d55e00", "#cc79a7")
_HEIGHT, _GAP, _LEFT, _RIGHT = 300, 16, 150, 490

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; max-width: 80rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; font-variant-numeric: tabular-nums;
  display: block; overflow: auto }
td, th { padding: .2rem .6rem; text-align: right; border-bottom: 1px solid #ddd;
  white-space: nowrap }
td:first-child, th:first-child { text-align: left }
svg { max-width: 40rem; font-size: 12px }
"""


def render_report(
    results: Sequence[ExperimentResult],
    setup: Mapping[str, object],
    flow: tuple[Floats, Floats] | None,
) -> str:
    """Return the HTML page for `results`, with `setup` listed at the top.

    `flow` has each edge's source weight and `mod` weight, for the paper's Figure 2.
    """
    figure = (
        f"<h2>Figure 2: from source weights to mod weights</h2>{_render_flow_diagram(*flow)}"
        if flow
        else ""
    )
    setup_items = "".join(f"<li>{escape(f'{name}: {value}')}</li>" for name, value in setup.items())
    groups = dict.fromkeys(result.group for result in results)
    tables = "".join(
        _render_table(name, [r for r in results if r.group == name]) for name in groups
    )
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width">'
        f"<title>Retrofitting experiments</title><style>{_STYLE}</style>"
        f"<h1>Retrofitting experiments</h1><ul>{setup_items}</ul>"
        "<p>Spearman's correlation with people's ratings. Each row is compared with Numberbatch's "
        "recipe on the same edges' source weights: † p &lt; .01 and § p &lt; .05 by Fisher's z, "
        "and the gain with its paired 95% bootstrap interval. Shuffled rows are means over seeds, "
        "and their first seed is compared. The last column is the gain over the row's own "
        f"recipe with source weights.</p>{tables}{figure}</html>\n"
    )


def _render_table(group: str, results: Sequence[ExperimentResult]) -> str:
    headers = ["Row", "Edges", *results[0].spearman, "Spread", "Gain", "From the weights"]
    rows = ["".join(f"<th>{escape(header)}</th>" for header in headers)]
    for result in results:
        gains = map(_format_gain, (result.against["mean"], result.over_source))
        spread = "" if result.spread is None else f"{result.spread:.3f}"
        cells = [result.name, f"{result.edges:,}", *_format_correlations(result), spread, *gains]
        rows.append("".join(f"<td>{escape(cell)}</td>" for cell in cells))
    return f"<h2>{escape(group)}</h2><table>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>"


def _format_gain(gain: Mapping[str, float] | None) -> str:
    return "{gain:+.3f} ({low:+.3f} to {high:+.3f})".format(**gain) if gain else ""


def _format_correlations(result: ExperimentResult) -> Iterator[str]:
    for name, value in result.spearman.items():
        p = result.against[name].get("fisher_p", 1)
        yield f"{'†' if p < 0.01 else '§' if p < 0.05 else ''}{value:.3f}"


def _render_flow_diagram(old: Floats, new: Floats) -> str:
    """Return an SVG Sankey diagram from the bins of `old` weights to the bins of `new`."""
    bin_count = len(_WEIGHT_BIN_EDGES) + 1
    shares = np.zeros((bin_count, bin_count))
    np.add.at(
        shares,
        (np.searchsorted(_WEIGHT_BIN_EDGES, old), np.searchsorted(_WEIGHT_BIN_EDGES, new)),
        1 / len(old),
    )
    labels = [f"up to {bound}" for bound in _WEIGHT_BIN_EDGES] + [f"over {_WEIGHT_BIN_EDGES[-1]}"]
    parts, tops = [], []
    for totals, x, anchor in (
        (shares.sum(1), _LEFT - 8, "end"),
        (shares.sum(0), _RIGHT + 8, "start"),
    ):
        tops.append(_HEIGHT * (totals.cumsum() - totals) + _GAP * np.arange(1, bin_count + 1))
        for label, share, top in zip(labels, totals, tops[-1], strict=True):
            attributes = f'x="{x}" y="{top + _HEIGHT * share / 2 + 4:.1f}" text-anchor="{anchor}"'
            parts.append(f"<text {attributes}>{label} ({share:.0%})</text>")
    for before, after in np.argwhere(shares):
        width, middle = _HEIGHT * shares[before, after], (_LEFT + _RIGHT) / 2
        left, right = tops[0][before] + width / 2, tops[1][after] + width / 2
        tops[0][before] += width
        tops[1][after] += width
        parts.append(
            f'<path d="M{_LEFT} {left:.1f}C{middle} {left:.1f} {middle} {right:.1f} {_RIGHT} '
            f'{right:.1f}" fill="none" stroke="{_COLOURS[before]}" stroke-opacity=".6" '
            f'stroke-width="{width:.2f}"><title>{labels[before]} to {labels[after]}: '
            f"{shares[before, after]:.1%}</title></path>"
        )
    box = f"0 0 {_LEFT + _RIGHT} {_HEIGHT + _GAP * (bin_count + 1)}"
    return f'<svg viewBox="{box}" role="img" aria-label="Flow of weights">{"".join(parts)}</svg>'
