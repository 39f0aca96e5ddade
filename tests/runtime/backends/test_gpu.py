"""The bundled model on a real GPU. Each test skips where its backend is not installed."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.special import logit

from dermtriage.runtime import Classifier
from dermtriage.runtime.run.backends.probe import AbsentError
from dermtriage.runtime.selftest import selftest
from tests.toy import COLOURS, toy_image

IMAGES = [toy_image(label) for label in COLOURS]


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("engines")


@pytest.fixture(scope="module", params=["tensorrt", "cuda"])
def gpu(request, cache):
    """A backend that is installed and fails is a failure, never a skip."""
    try:
        opened = Classifier(backend=request.param, cache_dir=cache)
    except AbsentError as error:
        pytest.skip(str(error))
    with opened:
        yield opened


def test_it_passes_its_selftest_and_gives_the_cpus_probabilities(gpu, classifier):
    selftest(gpu)
    for image in IMAGES:
        found, wanted = gpu.assess(image), classifier.assess(image)
        np.testing.assert_allclose(found.samples, wanted.samples, atol=0.03)
        assert logit(found.malignancy) == pytest.approx(logit(wanted.malignancy), abs=0.1)
        assert found.distance == pytest.approx(wanted.distance, rel=0.03)
        assert len(np.unique(found.samples, axis=0)) == found.passes


def test_it_gives_the_cpus_status_for_real_images(gpu, data, classifier):
    images = sorted((data / "originals").glob("*.jpg"))
    agree = [gpu.assess(each).status == classifier.assess(each).status for each in images]
    assert sum(agree) >= len(images) - 1 > 0, "only an image at a threshold may differ"


def test_threads_get_the_answers_that_they_get_alone(gpu):
    alone = [gpu.run(image).logits for image in IMAGES]
    with ThreadPoolExecutor(4) as pool:
        together = [outputs.logits for outputs in pool.map(gpu.run, IMAGES * 20)]
    np.testing.assert_array_equal(together, alone * 20)


def test_a_second_start_builds_nothing_and_its_close_leaves_the_first_running(gpu, cache):
    tasks = []
    options = {"cache_dir": cache, "progress": lambda task, share: tasks.append(task)}
    with Classifier(backend=gpu.backend, **options) as second:
        logits = second.run(IMAGES[0]).logits
    np.testing.assert_allclose(gpu.run(IMAGES[0]).logits, logits, atol=1e-4)
    assert tasks == []


def test_other_passes_and_another_seed_match_the_cpu(gpu, cache):
    options = {"passes": 3, "seed": 7, "cache_dir": cache}
    with (
        Classifier(backend=gpu.backend, **options) as one,
        Classifier(None, "cpu", **options) as cpu,
    ):
        found, wanted = one.assess(IMAGES[0]), cpu.assess(IMAGES[0])
    np.testing.assert_allclose(found.samples, wanted.samples, atol=0.03)
