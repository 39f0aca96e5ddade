import numpy as np
import pytest

from dermtriage.runtime.metadata import Site
from dermtriage.runtime.run.masks import draw_masks, splitmix64

SITES = (Site("a", 0.2, (7, 31, 31)), Site("b", 0.5, (7, 31, 31)))


def test_the_generator_gives_splitmix64s_published_outputs():
    known = [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4, 0x06C45D188009454F]
    assert splitmix64(0, 3).tolist() == known
    assert splitmix64(0, 2, skip=1).tolist() == known[1:]


def test_each_site_keeps_its_share_independently():
    a, b = draw_masks(SITES, 10, 0).values()
    assert (a.shape, a.dtype) == ((10, 7, 31, 31), np.uint8)
    assert (a.mean(), b.mean(), (a & b).mean()) == pytest.approx((0.8, 0.5, 0.4), abs=0.01)
    assert (a[0] & a[1]).mean() == pytest.approx(0.64, abs=0.02)


def test_more_passes_extend_the_masks_and_another_seed_changes_them():
    few = draw_masks(SITES, 3, 5)["mask_b"]
    assert np.array_equal(few, draw_masks(SITES, 10, 5)["mask_b"][:3])
    assert (few == draw_masks(SITES, 3, 2**64 - 1)["mask_b"]).mean() == pytest.approx(0.5, abs=0.02)
