"""Did-you-mean."""

from collections.abc import Iterable


def nearest(word: str, choices: Iterable[str]) -> str | None:
    """The choice that `word` most likely misspells, if one is close."""
    import difflib

    folded = {choice.lower(): choice for choice in sorted(choices) if choice != word}
    if word.lower() in folded:
        return folded[word.lower()]
    # difflib rates two swapped letters of a short word lower than people do.
    if swapped := [key for key in folded if sorted(key) == sorted(word.lower())]:
        return folded[swapped[0]]
    close = difflib.get_close_matches(word.lower(), folded, n=1, cutoff=0.6)
    return folded[close[0]] if close else None


def did_you_mean(word: str, choices: Iterable[str]) -> str | None:
    match = nearest(word, choices)
    return f'did you mean "{match}"?' if match else None
