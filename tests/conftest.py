import numpy as np
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=30)
settings.load_profile("seeded")


@pytest.fixture
def generator():
    return np.random.default_rng(0)


@pytest.fixture(params=["cpu", "cuda"])
def on_device(request):
    """Moves entries to each device in turn."""
    if request.param == "cpu":
        return lambda entries: entries
    pytest.importorskip("cupy")
    from rankfill.kernels.cuda import CudaEntries

    return lambda entries: CudaEntries(entries.pattern, entries.values, entries.weights)
