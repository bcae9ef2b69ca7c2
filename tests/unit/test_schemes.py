import numpy as np
import pytest

from lm4kg.core.association import CALIBRATION_EXPONENT
from lm4kg.core.errors import InputError
from lm4kg.scoring.schemes import Scheme, compute_source_scale


def weigh_perplexities(scheme, *perplexities):
    return scheme.compute_weights({"perplexity": np.array(perplexities, float)})


def test_light_is_inversely_proportional_to_perplexity():
    assert weigh_perplexities(Scheme("light"), 1, 10, 500) == pytest.approx([50, 5, 0.1])
    assert weigh_perplexities(Scheme("light", clip=200), 500) == pytest.approx([0.25])


def test_mod_follows_the_papers_formula_and_clamps():
    scheme = Scheme("mod", lowest=4, highest=10_000)
    weights = weigh_perplexities(scheme, 2, 4, 20, 100, 1000, 10_000, 1e9)
    assert weights == pytest.approx([50, 50, 25.5, 1, 0.5, 0, 0])


def test_mod_applies_border_and_clip():
    scheme = Scheme("mod", border=10, clip=1000, lowest=1, highest=1e8)
    assert weigh_perplexities(scheme, 10, 100, 5000) == pytest.approx([1, 0.5, 0])


@pytest.mark.parametrize(("lowest", "highest"), [(2, 1e5), (200, 300), (3, 9), (100, 100)])
def test_mod_is_monotone_and_in_range_for_any_calibration(lowest, highest):
    weights = weigh_perplexities(
        Scheme("mod", lowest=lowest, highest=highest), *np.geomspace(1, 1e9, 200)
    )
    assert (np.diff(weights) <= 0).all()
    assert (weights[0], weights[-1]) == (50, 0)


def weigh_strengths(from_start, from_end, self_loops=False):
    scores = {"strength_from_start": np.array(from_start), "strength_from_end": np.array(from_end)}
    return Scheme("association").compute_weights(scores, np.array(self_loops))


def test_association_is_symmetric_and_prefers_a_mutual_association():
    mutual, one_way, reversed_one_way = weigh_strengths([0.02, 0.5, 1e-5], [0.02, 1e-5, 0.5])
    assert mutual > one_way == reversed_one_way


def test_strong_self_loop_is_below_the_median_but_not_rejected():
    self_loop, other = weigh_strengths([0.3, 0.3], [0.3, 0.3], self_loops=[True, False])
    assert 0 < self_loop < Scheme.median < other


def test_association_spans_the_source_scale():
    strength = np.array([0, Scheme.typical_strength ** (1 / CALIBRATION_EXPONENT), 1, np.nan])
    scores = {"strength_from_start": strength, "strength_from_end": strength}
    weights = Scheme("association", median=2, maximum=8).compute_weights(scores)
    assert weights == pytest.approx([0, 2, 8, np.nan], nan_ok=True)


def test_source_scale_returns_median_and_maximum():
    assert compute_source_scale(np.array([0.5, 1, 7]), np.array([2, 5, 1])) == (1, 7)
    assert compute_source_scale(np.array([2.0]), np.array([9])) == (2, 100)


@pytest.mark.parametrize("options", [{"name": "heavy"}, {"border": 1}, {"clip": 50}])
def test_invalid_options_are_rejected(options):
    with pytest.raises(InputError):
        Scheme(**{"name": "mod"} | options)
