"""How much each donor contributes to a straggler's stand-in."""

from collections.abc import Collection, Mapping

# Fewer keys than this say more about chance than about the text.
MIN_KEYS = 16


def uniform(donors: Collection[int]) -> dict[int, float]:
    return {donor: 1 / len(donors) for donor in donors}


def normalised(scores: Mapping[int, float]) -> dict[int, float]:
    total = sum(scores.values())
    return {donor: score / total for donor, score in scores.items()} if total else uniform(scores)


def by_similarity(
    shared_keys: Mapping[int, int], donors: Collection[int], exponent: float
) -> dict[int, float]:
    """The paper's Equation 1: P = S⁴ / ΣS⁴, where 4 is the default exponent."""
    return normalised({donor: float(shared_keys.get(donor, 0)) ** exponent for donor in donors})
