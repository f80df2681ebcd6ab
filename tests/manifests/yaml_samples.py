"""YAML texts for the property tests: written ones for known corners, and random ones."""

WRITTEN = [
    *("", "# only a comment", "---\na: 1\n---\nb: 2", "a: 1\n...\n]", "%YAML 1.1\n---\na: 1"),
    *(
        "a: =",
        "a: !=",
        "a: ! 1",
        "a: ! '1'",
        "a: !custom 1",
        "a: !custom {b: 1}",
        "a: !!str 1",
        "a: !!str",
        "a: !!null",
    ),
    *("a: !!binary aGk=", "a: !!binary |\n aG\n k=", "a: !!binary a?Gk=", "a: !!binary aGk", "a: !!binary /w=="),
    *("a: !!timestamp 2024-01-02", "a: !!timestamp x", "a: 2024-01-02T03:04:05Z", "2024-01-02: a", "a: 1:20"),
    *("a: !!bool yes", "a: !!bool 1", "a: !!null x", "a: !!set {b}", "a: !!map b", "a: !!seq {}", "a: !!str {}"),
    *("a: <<", "'<<': {a: 1}", "!!merge <<: {a: 1}", "! <<: {a: 1}", "!!str <<: {a: 1}", "<<: a", "<<:", "<<: []"),
    *("a: &a [{b: 1}]\n<<: *a", "<<: [[{a: 1}]]", "a: &a <<\n*a : {b: 1}", "a: 1\n<<: {a: 2}", "<<: [{a: 1}, {a: 2}]"),
    *("a: &a 1\nb: &a 2\nc: *a", "a: &a [*a]", "a: *b", "a: &a [&a 1, *a]\nb: *a", "a: &a b\n*a : c", "a: &a.b 1"),
    *("a: .inf", "a: .nan", ".inf: a", "-.inf: a", ".nan: a", "a: .inf\na: 1", "1e40: a", "1234567.0: a", "0.1: a"),
    *("~: a", "? [a]\n: b", "? a", "{a, b}", "a: {{b}}", "18446744073709551615: a", "a: 18446744073709551616"),
    *(
        "a: 'b''c'",
        'a: "\\x41\\u00e9\\U0001F600\\N\\_\\e\\0"',
        'a: "\\/"',
        'a: "\\\'"',
        'a: "\\ud83d\\ude00"',
        'a: "\\q"',
    ),
    *('é: "é\\\'"\r\nb: {c:, d:}\r\ne: "\\\\\\\'"', 'a: "\\\\/"', "a: \\/", '\ufeffa: "\\\'"', "a: [b:?]", "a: [? b]"),
    *("a: 😀", "a: \x07", "a: b\x85 c", "a: b\u2028 c", "\ufeffa: 1", "a: 1\r\nb: |\r\n c\r\n", "a:\tb", "a:\n\tb: 1"),
    *("a: [b:c]", "a: [http://b/c?d=e]", "a: {b:c}", "a: [b:]", "a: {b:}", "a: [b?]", "a: [?b]", "a: [:b]", '{"a":1}'),
    *("a: [b:, c]", "a: {b:[c]}", "a: 'b'#c", "a: |#b\n c", "a: |\n \tb", "a: |0\n b"),
    *("a: " + "9" * 5000, "k" * 1100 + ": a", "a: 0b-1", "a: -0b1", "a: 0o17", "a: -0", "-0.0: a", "a: 1\n\t\nb: 2"),
]

_WORDS = "y Y n no No NO nO yes on On off true TRUE tRUE false null Null nULL ~ .inf .Inf -.INF +.inf .nan .NaN = <<"
_PIECES = "0 0 1 1 7 8 9 00 12 _ _ . . e E + - - x X o O b B a F : 0x 0o 0b 1e3 9223372036854775807 1234567 ٣"
_KEYS = ["a", "b", "c", "'a'", "on", "2", "1.5", "é"]
_TEXTS = ["text", "two words", "'1'", '"a\\tb"', "''", "", "!!str 1", "yes", "1.10", "010", "~", "2024-01-02"]


def scalar(chance):
    if chance.random() < 0.1:
        return chance.choice(_WORDS.split())
    return "".join(chance.choices(_PIECES.split(), k=chance.randint(1, 5)))


def document(chance):
    anchors = []

    def value(depth, flow):
        margin = "\n" + "  " * depth
        if anchors and chance.random() < 0.15:
            return f"*{chance.choice(anchors)} "
        name = chance.choice("xyz") if chance.random() < 0.3 else ""
        kind = chance.choice(["text", "text", "block", "map", "map", "list"] if depth < 4 else ["text"])
        flow = flow or (kind != "block" and chance.random() < 0.3)
        if kind == "map":
            text = f"{{{', '.join(entries(depth, flow))}}}" if flow else margin + margin.join(entries(depth, flow))
        elif kind == "list":
            items = [value(depth + 1, flow) or "~" for _ in range(chance.randint(1, 3))]
            text = f"[{', '.join(items)}]" if flow else "".join(f"{margin}- {each}" for each in items)
        elif kind == "block" and not flow:
            lines = chance.choices(["line", "", " deeper", "# kept", "a: b"], k=chance.randint(0, 3))
            text = chance.choice("|>") + chance.choice(["", "-", "+"]) + margin + margin.join(["1", *lines])
        else:
            text = chance.choice(_TEXTS)
        anchors.extend(name)
        return f"&{name} {text}" if name else text

    def entries(depth, flow):
        for _ in range(chance.randint(1, 4)):
            if chance.random() < 0.1:
                source = f"*{chance.choice(anchors)} " if anchors and chance.random() < 0.5 else "{a: merged, b: 1}"
                yield "<<: " + chance.choice([source, f"[{{b: first}}, {source}]"])
            else:
                yield f"{chance.choice(_KEYS)}: {value(depth + 1, flow)}"

    return "\n".join(entries(0, False)) + "\n"


def damaged(chance, text):
    for _ in range(chance.randint(1, 2)):
        at = chance.randrange(len(text) + 1)
        text = text[:at] + chance.choice(["", *" \t\n\r:-?,[]{}#&*!|>'\"%@`\\"]) + text[at + chance.randint(0, 1) :]
    return text
