"""A bar for an engine's build."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm


@contextmanager
def build_progress() -> Iterator[Callable[[str, float | None], None]]:
    """What `Classifier` takes as `progress`. The bar appears only on a terminal."""
    layout = "{l_bar}{bar}| {elapsed}"
    with tqdm(total=1, bar_format=layout, leave=False, disable=None, delay=0.1) as bar:

        def progress(task: str, share: float | None) -> None:
            bar.set_description(task, refresh=False)
            bar.update((share or 0) - bar.n)

        yield progress
