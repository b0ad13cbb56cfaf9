import random
from itertools import product

from stair.costmodel.spans import exact_span


def test_exact_span_counts_the_distinct_sums():
    rng = random.Random(0)
    for _ in range(2000):
        parts = tuple((rng.randint(1, 12), rng.randint(1, 6)) for _ in range(rng.randint(0, 4)))
        sums = {sum(terms) for terms in product(*(range(0, stride * count, stride) for stride, count in parts))}
        assert exact_span(parts) == len(sums), parts


def test_long_progressions_are_not_enumerated():
    # Every even number up to 2e12 + 4, and every odd one from 3 to 2e12 + 1.
    assert exact_span(((2, 10**12), (3, 3))) == 2 * 10**12 + 3
    assert exact_span(((2, 10**12), (3, 3), (10**6 + 1, 2))) == 2 * 10**12 + 10**6 + 4
