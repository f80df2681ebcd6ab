"""Cuts a template into text and actions, and an action into tokens."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from gitops_check.applicationsets.gotemplate.values import TemplateError, Unsupported, decode, encode

_SPACE = " \t\r\n"
_TOKEN = re.compile(
    r"""(?P<close>[ \t\r\n]*[ \t\r\n]-\}\}|\}\})
    |(?P<space>[ \t\r\n]+)
    |(?P<string>"(?:[^"\\\n]|\\.)*+"|`[^`]*`)
    |(?P<character>'(?:[^'\\\n]|\\.)*+')
    |(?P<number>(?:[-+]|\.?[0-9])(?:[eEpP][-+]|[\w.])*)
    |(?P<field>\.\w*)
    |(?P<variable>\$\w*)
    |(?P<word>\w+)
    |(?P<mark>:=|[=|(),])""",
    re.VERBOSE,
)
_AFTER_NAME = re.compile(r"[ \t\r\n.,|:()]|\}\}|\Z")
_OPEN = re.compile(r"\{\{(-[ \t\r\n])?")
_COMMENT_END = re.compile(r"\*/([ \t\r\n]-)?\}\}")
_ESCAPE = re.compile(rb"\\(?:x([0-9a-fA-F]{2})|([0-3][0-7]{2})|(u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8})|(.))")
_ESCAPES = dict(zip(b"abfnrtv\\", b"\a\b\f\n\r\t\v\\", strict=True))


class Token(NamedTuple):
    """One word or sign inside {{ }}."""

    kind: str
    text: str
    # Whether a space comes before it: `.a .b` is not `.a.b`.
    spaced: bool


def pieces(text: str) -> Iterator[str | list[Token]]:
    at, trim = 0, False
    while True:
        opening = _OPEN.search(text, at)
        plain = text[at : opening.start() if opening else None]
        plain = plain.lstrip(_SPACE) if trim else plain
        if plain := plain.rstrip(_SPACE) if opening and opening[1] else plain:
            yield plain
        if not opening:
            return
        if text.startswith("/*", opening.end()):
            end = text.find("*/", opening.end() + 2)
            if end < 0 or not (closing := _COMMENT_END.match(text, end)):
                raise TemplateError("a comment does not end with */}}")
        else:
            tokens, closing = _action(text, opening.end())
            yield tokens
        at, trim = closing.end(), closing[0].endswith("-}}")


def _action(text: str, at: int) -> tuple[list[Token], re.Match[str]]:
    tokens: list[Token] = []
    spaced = True
    while found := _TOKEN.match(text, at):
        kind, at = found.lastgroup or "", found.end()
        if kind == "close":
            return tokens, found
        if kind in ("field", "variable", "word") and not _AFTER_NAME.match(text, at):
            hint = 'read such a key with index, as in {{ index .labels "my-key" }}' if text[at] in "-/[" else None
            raise TemplateError(f"the character {text[at]!r} cannot follow {found[0]}", hint)
        if kind != "space":
            tokens.append(Token(kind, found[0], spaced))
        spaced = kind == "space"
    if at == len(text):
        raise TemplateError("a {{ is never closed")
    raise TemplateError("a quote is never closed" if text[at] in "\"'`" else f"unexpected {text[at]!r} after {{{{")


def constant(token: Token) -> str | int | float:
    if token.kind == "string":
        return _unquote(token.text)
    if token.kind == "number":
        return _number(token.text)
    if len(character := _unquote(token.text)) != 1:
        raise TemplateError(f"{token.text} is not one character", "Go's strings take double quotes")
    return ord(character) - (0xDC00 if "\udc80" <= character <= "\udcff" else 0)


def _unquote(text: str) -> str:
    def unescape(found: re.Match[bytes]) -> bytes:
        hexadecimal, octal, code, letter = found.groups()
        if hexadecimal or octal:
            return bytes([int(hexadecimal, 16) if hexadecimal else int(octal, 8)])
        if code and (point := int(code[1:], 16)) < 0x110000 and not 0xD800 <= point < 0xE000:
            return chr(point).encode()
        if letter and (letter[0] in _ESCAPES or letter[0] == ord(text[0])):
            return bytes([_ESCAPES.get(letter[0], letter[0])])
        raise TemplateError(f"{text} has an unknown escape", "double the backslash, or use `backquotes`")

    if text[0] == "`":
        return text[1:-1].replace("\r", "")
    return decode(_ESCAPE.sub(unescape, encode(text[1:-1])))


def integer(text: str) -> int | None:
    """As Go reads a literal, where a leading 0 means octal."""
    if not re.fullmatch(r"[-+]?[0-9][0-9a-zA-Z_]{0,70}", text):
        return None
    try:
        number = int(text, 8 if re.match(r"[-+]?0[0-9_]", text) else 0)
    except ValueError:
        return None
    return number if -(2**63) <= number < 2**63 else None


def _number(text: str) -> int | float:
    if (number := integer(text)) is not None:
        return number
    if re.fullmatch(r"[-+]?(?=.*[.eE])([0-9]{1,99}\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,2})?", text):
        return float(text)
    if re.fullmatch(r"[-+]|[-+]?\.?[0-9]+[g-hj-zG-Z]*|-[a-zA-Z.].*", text) and len(text) < 19:
        raise TemplateError(f"{text} is not a number", "a - that trims needs a space" if "-" in text else None)
    raise Unsupported(f"the number {text[:30]} is written in a form that is not supported")
