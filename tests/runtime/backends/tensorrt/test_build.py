"""The real parser and builder of TensorRT for RTX, which need no GPU."""

import math
import sys

import pytest

from dermtriage.runtime import BackendError
from dermtriage.runtime.model import load_model, seal
from dermtriage.runtime.run.backends import Settings
from dermtriage.runtime.run.backends.tensorrt.build import build_engine, parse
from dermtriage.runtime.run.backends.tensorrt.library import load_library
from tests.runtime.backends.tensorrt.graphs import small_model


@pytest.fixture(autouse=True)
def trt(monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorrt", None)
    return pytest.importorskip("tensorrt_rtx")


def test_the_bundled_model_builds_with_fp16_convolutions_and_an_fp32_head(trt, capfd):
    model = load_model()
    builder = trt.Builder(load_library().logger)
    network, _parser = parse(builder, model)
    layers = [network.get_layer(index) for index in range(network.num_layers)]

    def types(kind):
        return [
            dtype
            for layer in layers
            if layer.type == kind
            for dtype in (layer.get_input(0).dtype, layer.get_output(0).dtype)
        ]

    graph = model.proto().graph
    count = sum(node.op_type == "Conv" for node in graph.node)
    assert count > 160
    assert types(trt.LayerType.CONVOLUTION) == [trt.float16] * 2 * count
    assert set(types(trt.LayerType.MATRIX_MULTIPLY)) == {trt.float32}

    shares = []
    plan = build_engine(model, settings=Settings(1, progress=lambda _, share: shares.append(share)))
    weights = sum(math.prod(each.dims) for each in graph.initializer)
    assert 1.9 < len(plan) / weights < 3.5, "two bytes for each weight, not four, and the kernels"
    assert shares[1:] == sorted(shares[1:])
    assert (shares[0], shares[-1]) == (None, 1)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("kind", "passes"),
    [({"precision": "int8"}, None), ({"dropout": False}, None), ({}, 1), ({}, 100)],
    ids=str,
)
def test_other_kinds_of_model_and_other_passes_build(kind, passes):
    assert len(build_engine(small_model(**kind), passes, Settings(1))) > 1000


def test_a_graph_that_does_not_parse_gives_the_parsers_reason():
    model = small_model()
    proto = model.proto()
    next(node for node in proto.graph.node if node.name == "fp32/distance").op_type = "Det"
    with pytest.raises(BackendError, match=r"cannot parse the model: .*Det") as caught:
        build_engine(seal(proto, model.metadata))
    assert "\n" not in str(caught.value)


def test_an_interrupt_stops_the_builder():
    def interrupt(task, share):
        if share is not None:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        build_engine(small_model(), settings=Settings(1, progress=interrupt))
