import numpy as np
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=30)
settings.load_profile("seeded")


@pytest.fixture
def generator():
    return np.random.default_rng(0)


@pytest.fixture
def gpu():
    """The entries' class on the GPU; skips the test where there is none."""
    from rankfill.kernels import cuda

    if not cuda.available():
        pytest.skip("needs a GPU")
    return cuda.CudaEntries


@pytest.fixture(params=["cpu", "cuda"])
def on_device(request):
    """Moves entries to each device in turn."""
    if request.param == "cpu":
        return lambda entries: entries
    kind = request.getfixturevalue("gpu")
    return lambda entries: kind(entries.pattern, entries.values, entries.weights)
