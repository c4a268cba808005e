"""What lesson 13's checks say to a learner who is nearly right."""

import pytest

import cachebill as cb


@pytest.mark.parametrize(
    ("name", "slip", "figure", "hint"),
    [
        ("13-ratio", "b", 3.0635, "the larger slip, but not the first"),
        ("13-rebuilds", "c", 3 * 0.1875 + 49 * 0.015, "still has 49 reads"),
        ("13-rebuilds", "c", 3 * 0.1875 + 50 * 0.015, "A turn that writes does not also read"),
    ],
)
def test_a_near_miss_is_told_its_cause(name, slip, figure, hint):
    verdict = cb.check(name, {"slip": slip, "figure": figure})
    assert verdict.state == "wrong" and hint in verdict.message
