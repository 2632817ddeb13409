import numpy as np

from rankfill.kernels.labels import Numbering


def test_numbering_matches_a_dictionary_across_batches_and_growth(generator):
    keys = generator.integers(-(2**63), 2**63, 5000)[generator.integers(0, 5000, 20_000)]
    keys[7] = 0
    twin = {}
    expected = [twin.setdefault(key, len(twin)) for key in keys.tolist()]
    numbering, numbers, firsts = Numbering(), np.empty(len(keys), np.int32), []
    for part in slice(0, 10), slice(10, 10), slice(10, 9000), slice(9000, None):
        firsts += (part.start + numbering.number(keys[part], numbers[part])).tolist()
    assert numbers.tolist() == expected
    assert keys[firsts].tolist() == list(twin)
    assert numbering.count == len(twin)
