import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from dermtriage.runtime import Classifier
from tests.labelled import write_set

if "PYTEST_XDIST_WORKER" in os.environ:  # Or the workers' PyTorch threads spin against each other.
    os.environ.setdefault("OMP_NUM_THREADS", "1")

os.environ["XDG_CACHE_HOME"] = (_cache := tempfile.TemporaryDirectory()).name

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder that holds ham10000/, originals/, isic2017/ and photographs/."""
    if not os.environ.get("DERMTRIAGE_DATA"):
        pytest.skip("DERMTRIAGE_DATA is not set")
    return Path(os.environ["DERMTRIAGE_DATA"]).resolve()


@pytest.fixture(scope="session")
def classifier():
    """The bundled model on the CPU."""
    with Classifier(backend="cpu") as opened:
        yield opened


@pytest.fixture(scope="session")
def spots(tmp_path_factory):
    """A small labelled set's folder, and its examples. Tests must leave it as it is."""
    folder = tmp_path_factory.mktemp("spots")
    return folder, write_set(folder)


@pytest.fixture(scope="module")
def tiny_convolutions():
    """On 32 pixels, oneDNN spends longer on reordering kernels than PyTorch's own code on all."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("torch.backends.mkldnn.enabled", False)
        yield
