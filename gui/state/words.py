"""The runtime's codes in plain words, and the translation of every string in the window."""

import gettext
import re
from collections.abc import Iterable
from pathlib import Path

from dermtriage.runtime import DermtriageError
from dermtriage.runtime.decide.policy import Status

_catalogue = gettext.translation("dermtriage", Path(__file__).parents[1] / "locale", fallback=True)


def _(text: str) -> str:
    return _catalogue.gettext(text)


def ngettext(one: str, several: str, count: int) -> str:
    return _catalogue.ngettext(one, several, count).format(count=count)


def status_word(status: Status) -> str:
    return {"accept": _("ACCEPT"), "refer": _("REFER"), "retake": _("RETAKE")}[status]


def reason_words(code: str) -> str:
    return {
        "suspected_malignancy": _("Possibly malignant"),
        "uncertain": _("The model is unsure"),
        "unfamiliar_image": _("Unlike the images that the model knows"),
        "uncalibrated": _("The model is not calibrated"),
        "blurred": _("Out of focus"),
        "too_dark": _("Too dark"),
        "overexposed": _("Too bright"),
        "glare": _("Glare"),
        "too_small": _("Too few pixels"),
        "no_lesion": _("No lesion in view"),
        "greyscale": _("No colour"),
        "lesion_off_frame": _("Lesion runs off the frame"),
    }.get(code, code.replace("_", " ").capitalize())


def remedy(code: str) -> str:
    """What to do about a fault of the picture."""
    return {
        "blurred": _("Hold still, refocus, and capture again."),
        "too_dark": _("Turn the light up, and capture again."),
        "overexposed": _("Turn the light down, and capture again."),
        "glare": _("Add fluid or polarise, and capture again."),
        "too_small": _("Use a larger picture, or a higher resolution."),
        "no_lesion": _("Centre the lesion, and capture again."),
        "greyscale": _("Use a colour picture."),
    }.get(code, _("Capture again."))


def sentences(codes: Iterable[str]) -> str:
    return " ".join(f"{reason_words(code)}." for code in codes)


def percent(share: float) -> str:
    """Never 0% or 100%: the model is not that sure of anything."""
    return "<1%" if share < 0.01 else ">99%" if share > 0.99 else f"{share:.0%}"


def explain(error: BaseException) -> str:
    """One line for the user."""
    if isinstance(error, DermtriageError):
        text = str(error)
    elif isinstance(error, OSError) and error.strerror:
        text = error.strerror
    else:
        text = f"{type(error).__name__}: {error}"
    return re.sub(r"^[a-z](?=[a-z]* )", lambda first: first[0].upper(), " ".join(text.split()))
