import dataclasses

import numpy as np
import pytest
from msgspec.structs import replace

from dermtriage.runtime import Classifier, DermtriageError, DeviceError, InputError, ModelError
from dermtriage.runtime.read import images as decoder
from dermtriage.runtime.selftest import selftest
from tests.standin.machine import standin
from tests.toy import toy_image, toy_model

MODEL = toy_model()
KNOWN = MODEL.metadata.reference


def test_the_bundled_model_passes_and_answers_as_before(classifier):
    before = classifier.assess(toy_image("NV")).samples
    selftest(classifier)
    np.testing.assert_array_equal(classifier.assess(toy_image("NV")).samples, before)


def test_a_bit_that_flipped_in_memory_fails_the_hash():
    content = bytearray(MODEL.content)
    content[content.index(np.float32(-0.1).tobytes())] ^= 1
    with (
        Classifier(dataclasses.replace(MODEL, content=bytes(content)), "cpu") as classifier,
        pytest.raises(ModelError, match="hash does not match"),
    ):
        selftest(classifier)


@pytest.mark.parametrize(
    ("change", "name"),
    [({"logits": KNOWN.logits[::-1]}, "logits"), ({"distance": KNOWN.distance * 2}, "distance")],
)
def test_other_answers_than_the_files_are_the_models_fault(change, name):
    with (
        Classifier(toy_model(reference=replace(KNOWN, **change)), "cpu") as classifier,
        pytest.raises(ModelError, match=f"wrong answers on cpu: {name}"),
    ):
        selftest(classifier)


def test_a_gpu_that_goes_wrong_after_its_first_check_is_the_devices_fault(tmp_path):
    with standin() as trt, Classifier(MODEL, "tensorrt", cache_dir=tmp_path) as classifier:
        selftest(classifier)
        trt.error = 3.0
        with pytest.raises(DeviceError, match="wrong answers on tensorrt"):
            selftest(classifier)


def test_a_decoder_that_swaps_red_and_blue_fails(monkeypatch):
    monkeypatch.setattr(decoder, "to_srgb", lambda image: np.array(image)[..., ::-1])
    with (
        Classifier(MODEL, "cpu") as classifier,
        pytest.raises(DermtriageError, match="change a known picture"),
    ):
        selftest(classifier)


@pytest.mark.parametrize("options", [{"passes": 3}, {"seed": 7}], ids=str)
def test_other_masks_have_no_known_answers(options):
    with Classifier(MODEL, "cpu", **options) as classifier, pytest.raises(InputError):
        selftest(classifier)
