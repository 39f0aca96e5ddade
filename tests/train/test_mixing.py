import pytest
import torch

from dermtriage.train.mixing import mix


def mixed(chance, size=32, count=400):
    """Black images of class 0 and white ones of class 1, in turns."""
    torch.manual_seed(0)
    labels = torch.arange(count) % 2
    images = (255 * labels).byte()[:, None, None, None].expand(count, size, size, 3)
    return labels, *mix(images, torch.eye(2)[labels], chance)


@pytest.mark.parametrize("size", [32, 96])
def test_a_label_is_mixed_as_much_as_its_pixels_and_stays_the_likeliest(size):
    labels, images, targets = mixed(1, size)
    assert images.dtype == torch.uint8
    torch.testing.assert_close(
        images.float().mean((1, 2, 3)) / 255, targets[:, 1], atol=2e-3, rtol=0
    )
    torch.testing.assert_close(targets.sum(1), torch.ones(len(labels)))
    assert torch.equal(targets.argmax(1), labels)


def test_patches_run_from_opaque_to_whole():
    labels, images, _ = mixed(1)
    black = images[labels == 0].flatten(1)
    assert black.max() > 245
    assert (black.min(1).values > 0).any()


@pytest.mark.parametrize("chance", [0, 0.3])
def test_the_chance_is_the_share_of_images_mixed(chance):
    _, _, targets = mixed(chance)
    assert (targets.max(1).values < 1).float().mean() == pytest.approx(chance, rel=0.2)
