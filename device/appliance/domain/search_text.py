"""Text as a search compares it."""

import re
import unicodedata
from functools import lru_cache

# Letters that are no plain one with an accent, as they are typed on a keyboard that lacks them.
PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "\u0131": "i", "æ": "ae", "œ": "oe", "þ": "th", "\u2019": "'"}
)
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")


def folded(text: str) -> str:
    """Without case, accents or anything that cannot be seen, so that `emile` finds Émile."""
    return _NOT_ASCII.sub(lambda letter: _folded_letter(letter[0]), text).lower()


@lru_cache(maxsize=2**14)
def _folded_letter(letter: str) -> str:
    parts = unicodedata.normalize("NFKD", letter).casefold().translate(PLAIN_LETTERS)
    return "".join(each for each in parts if not (unicodedata.combining(each) or unicodedata.category(each) == "Cf"))
