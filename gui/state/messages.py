"""The one line that the window has for news and problems."""

from collections.abc import Callable

from dermtriage.gui.state.words import explain


class Messages:
    def __init__(self, changed: Callable[[], None]) -> None:
        self.text, self.problem = "", False
        self.changed = changed

    def tell(self, text: str, problem: bool = False) -> None:
        self.text, self.problem = text, problem
        self.changed()

    def warn(self, text: str) -> None:
        self.tell(text, problem=True)

    def fail(self, error: BaseException) -> None:
        self.warn(explain(error))

    def clear(self) -> None:
        self.tell("")
