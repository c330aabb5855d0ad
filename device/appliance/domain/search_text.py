"""Text as a search compares it."""

import unicodedata

# Letters that are no plain one with an accent, as they are typed on a keyboard that lacks them.
PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "\u0131": "i", "æ": "ae", "œ": "oe", "þ": "th", "\u2019": "'"}
)


def folded(text: str) -> str:
    """Without case, accents or anything that cannot be seen, so that `emile` finds Émile."""
    if text.isascii():
        return text.lower()
    letters = unicodedata.normalize("NFKD", text).casefold().translate(PLAIN_LETTERS)
    return "".join(each for each in letters if not (unicodedata.combining(each) or unicodedata.category(each) == "Cf"))
