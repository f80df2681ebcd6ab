"""Tells a typing mistake from a different name. It is stricter than a suggestion, since a finding rests on it."""

from collections.abc import Iterable

# Among shorter words, too many real ones are one letter apart.
_SHORTEST = 4


def one_slip_from(word: str, choices: Iterable[str]) -> str | None:
    """The first choice that differs from the word only in case, or by one letter added, lost, changed or swapped."""
    return next((choice for choice in sorted(choices) if _is_slip(word, choice)), None)


def _is_slip(word: str, choice: str) -> bool:
    if word == choice or max(len(word), len(choice)) < _SHORTEST or abs(len(word) - len(choice)) > 1:
        return False
    if word.lower() == choice.lower():
        return True
    start = next((index for index, pair in enumerate(zip(word, choice, strict=False)) if pair[0] != pair[1]), None)
    start = min(len(word), len(choice)) if start is None else start
    one, other = word[start:], choice[start:]
    # Siblings are often told apart by a number or by a letter on its own: prod-1 and prod-2, zone-a and zone-b.
    if one[:1].isdigit() or other[:1].isdigit():
        return False
    if one[1:] == other[1:]:
        return word[start - 1 : start].isalpha() or one[1:2].isalpha()
    return one[1:] == other or one == other[1:] or (one[:2] == other[1::-1] and one[2:] == other[2:])
