"""What each placement of dropout costs, from JPEG bytes to an Assessment.

    pip install ".[train,openvino]"
    python benchmarks/placements.py [--placements paper late head]

Each graph has the model's weights, with nothing fitted or calibrated. Its time is that of an
exported file, and its answers mean nothing, so it is never written.
"""

import argparse
from functools import partial

import numpy as np
from msgspec.structs import replace
from published import published_way
from timing import hardware, jpeg, medians

from dermtriage.cli.options import add_model
from dermtriage.export.convert import convert
from dermtriage.export.familiarity import fit_whitening
from dermtriage.export.graph import Graph
from dermtriage.export.probe import probe
from dermtriage.export.quantize import Quantization, QuantizedGraph
from dermtriage.export.rounding import round_kernel
from dermtriage.runtime import Classifier
from dermtriage.runtime.model import Model, load_model, seal
from dermtriage.runtime.run.reference import reference_image
from dermtriage.train.restore import restore
from dermtriage.train.sampling import find_sites


def placed(model: Model, placement: str) -> tuple[Model, Model]:
    """The model with its dropout moved: as it is, and in INT8."""
    checkpoint, size = restore(model), model.metadata.preprocessing.size
    recipe = checkpoint.header.recipe
    checkpoint.header.recipe = replace(
        recipe, network=replace(recipe.network, placement=placement, sampled=None)
    )
    network = checkpoint.network()
    sites = find_sites(network, size)
    metadata = replace(model.metadata, placement=placement, sites=sites)
    write = partial(convert, architecture=metadata.architecture, size=size)
    draft = Graph(network, sites)
    [(features,)] = probe(
        write(draft, whitening=None), ["features"], [reference_image(size)], metadata
    )
    whitening = fit_whitening(np.random.default_rng(0).random((512, features.size)))
    kernels = {key: round_kernel(kernel, None) for key, kernel in draft.kernels.items()}
    int8 = QuantizedGraph(network, sites, Quantization([0.05] * len(draft.taps), kernels))
    return (
        seal(write(Graph(network, sites), whitening=whitening), metadata),
        seal(write(int8, whitening=whitening), replace(metadata, precision="int8")),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add_model(parser)
    parser.add_argument("--placements", nargs="+", default=["paper", "late", "head"])
    parser.add_argument("--runs", type=int, default=20)
    options = parser.parse_args()
    model, image = load_model(options.model), jpeg()
    calls = {"eager PyTorch": published_way(model, model.metadata.passes)}
    for placement in options.placements:
        full, int8 = placed(model, placement)
        ways = {"cpu": (full, "cpu"), "openvino": (full, "openvino"), "INT8": (int8, "openvino")}
        for name, way in ways.items():
            calls[f"{placement}, {name}"] = partial(Classifier(*way).assess, image)
    spent = medians(calls, options.runs)
    print(hardware())
    for name, ms in spent.items():
        print(f"{name:18}{ms:8.1f} ms{spent['eager PyTorch'] / ms:6.1f}x")


if __name__ == "__main__":
    main()
