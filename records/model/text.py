"""Users' text: what is kept of it, and how it is compared."""

import re
import unicodedata

from dermtriage.runtime.errors import InputError

_BREAK = re.compile(r"\r\n|[\r\v\f\x85\u2028\u2029]")
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
#: Marks that come along, unseen, with pasted text.
_INVISIBLE = re.compile(r"[\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")
_ACCENT = re.compile(r"[\u0300-\u036f]")


def paragraphs(what: str, text: str, limit: int) -> str:
    """The text with plain line ends, and spaces for its other control characters."""
    text = _CONTROL.sub(" ", _BREAK.sub("\n", text)).strip()
    if len(text) > limit:
        raise InputError(f"{what} may have at most {limit} characters, not {len(text)}")
    if re.search(r"[\ud800-\udfff]", text):
        raise InputError(f"{what} is not valid Unicode text")
    return text


def line(what: str, text: str, limit: int = 64) -> str:
    """The text on one line, the same however it was composed or pasted."""
    words = _CONTROL.sub(" ", _INVISIBLE.sub("", text)).split()
    return paragraphs(what, unicodedata.normalize("NFC", " ".join(words)), limit)


def key(text: str) -> str:
    """Equal for two texts that differ only in letter case or width."""
    return unicodedata.normalize("NFKC", text).casefold()


def searchable(text: str) -> str:
    """As `key`, and without accents."""
    return unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFD", key(text))))


def spelling(name: str) -> list[str]:
    """The same for "Family, Given" as for "Given Family"."""
    return sorted(searchable(name).replace(",", " ").replace("^", " ").split())


def terms(query: str) -> list[str]:
    """The words of a search, each of which must be found."""
    return list(dict.fromkeys(searchable(line("a search", query, 200)).split()))
