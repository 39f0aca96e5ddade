from concurrent.futures import ThreadPoolExecutor

import pytest

from dermtriage.runtime import Classifier
from dermtriage.runtime.backends import probe
from dermtriage.runtime.selftest import selftest
from tests.toy import COLOURS, toy_image, toy_model

# Imported the runtime's way, which keeps its telemetry off.
pytest.importorskip("dermtriage.runtime.backends.openvino", exc_type=ImportError)


@pytest.fixture(scope="module")
def openvino():
    with Classifier(backend="openvino") as opened:
        yield opened


def test_auto_takes_it_where_there_is_no_gpu(monkeypatch):
    monkeypatch.setattr(probe, "DRIVER", "libabsent.so.1")
    with Classifier(toy_model()) as chosen:
        assert chosen.assess(toy_image("NV")).backend == "openvino"


def test_it_gives_the_known_answers_and_the_cpus_probabilities(openvino, classifier):
    selftest(openvino)
    for name in COLOURS:
        found, wanted = (each.assess(toy_image(name)) for each in (openvino, classifier))
        assert found.probabilities == pytest.approx(wanted.probabilities, abs=0.1)
        assert found.distance == pytest.approx(wanted.distance, rel=0.05)


def test_threads_get_the_answers_that_they_get_alone(openvino):
    images = [toy_image(name) for name in COLOURS]
    with ThreadPoolExecutor(4) as pool:
        together = [answer.probabilities for answer in pool.map(openvino.assess, images)]
    assert together == [openvino.assess(image).probabilities for image in images]


def test_the_whole_network_concatenates_in_one_precision(openvino):
    nodes = openvino._backend._request.get_compiled_model().get_runtime_model().get_ops()
    joins = [node for node in nodes if node.rt_info["layerType"].astype(str) == "Concatenation"]
    assert len(joins) > 80
    assert len({str(node.get_output_element_type(0)) for node in joins}) == 1
