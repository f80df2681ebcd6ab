"""Globs match as gobwas/glob does, which Helm's .Files.Glob uses with the separator /."""

import itertools
import json
import random

import pytest

from gitops_check.argocd.globs import glob_match, glob_or_regex_match, path_match
from tests.applicationsets import helm

_NAMES = ["a", "b", "ab", "aa", "ba", "abc", "a-b", "a,b", "a.b", "é", "*", "a}", "aba"]
PATHS = [*_NAMES, *(f"{folder}/{name}" for folder, name in itertools.product(["c", "ca", "c/c"], _NAMES[:6]))]
PIECES = [
    *"aabbc/-.,é}]!",
    "*",
    "*",
    "**",
    "?",
    "[ab]",
    "[!a]",
    "[a-c]",
    "[!a-b]",
    "{a,b}",
    "{ab,c/*}",
    r"\*",
    "[a-c0-9]",
]


def disagreements(folder, patterns):
    # Helm takes a pattern that does not compile as **, and Argo CD as matching nothing. Only ** matches the last.
    files = dict.fromkeys([*PATHS, "x/y/z/x/y/z/never"], "")
    answers = helm.render(folder, "$.Files.Glob . | toJson", patterns, files)
    found = []
    for pattern, answer in zip(patterns, answers, strict=True):
        theirs = set(json.loads(answer))
        if theirs >= files.keys() and pattern.strip("*"):
            theirs = set()
        ours = {path for path in PATHS if glob_match(pattern, path, "/")}
        if different := ours ^ (theirs & set(PATHS)):
            found.append((pattern, sorted(different & ours), sorted(different - ours)))
    return found


def test_random_patterns_match_the_files_that_helm_finds(tmp_path):
    chance = random.Random(1)
    patterns = {"".join(chance.choices(PIECES, k=chance.randint(1, 4))) for _ in range(3000)}
    # The library slips on three stars in a row, on a ? beside two, and on a class that meets a letter of two bytes.
    patterns = sorted(each for each in patterns if not any(odd in each for odd in ("***", "?**", "**?")))
    wrong = [each for each in disagreements(tmp_path, patterns) if each[1] or any("é" not in p for p in each[2])]
    assert wrong == []


def test_the_two_ends_of_a_pattern_may_overlap_as_in_the_library(tmp_path):
    assert disagreements(tmp_path, ["ab**ba", "ab*ba", "a**a"]) == []
    assert glob_match("app-*-prod", "app-prod")
    assert not glob_match("app-*-prod", "app-prod", "/")


@pytest.mark.parametrize("match", [glob_match, path_match, glob_or_regex_match])
def test_no_pattern_raises_and_a_plain_one_matches_only_itself(match):
    chance = random.Random(2)
    for _ in range(5000):
        pattern = "".join(chance.choices("ab*?[]{}!^-,\\\n", k=chance.randint(0, 8)))
        text = "".join(chance.choices("ab", k=chance.randint(0, 2)))
        matched = match(pattern, text)
        assert matched == (pattern == text) or set(pattern) & set("*?[{\\")


def test_many_stars_and_braces_do_not_take_for_ever():
    assert not glob_match("*a" * 200 + "b", "a" * 400)
    assert not glob_match("{a,aa}" * 200 + "b", "a" * 400)
