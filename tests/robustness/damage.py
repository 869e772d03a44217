"""Ways in which a valid text goes wrong. FUZZ_EXAMPLES=5000 asks for a longer search."""

import os
import re

from hypothesis import HealthCheck, Phase, settings

_WORD = re.compile(r"\w+|[^\w\s]")
_ODD_WORDS = (
    *"()[]{}<>,:;=@%$#!\"'\\*.-^&|/",
    *("", "\n", "\0", "\x0c", "\u2028", "\u00b2", "\u0663", "\u00e9", "->", "/*", "//", "null"),
    *("0", "-1", "08", "0x", "1.5", "1e999", "nan", "4294967296", "9" * 30, "9" * 5000),
)


def fuzzing(examples):
    return settings(
        max_examples=int(os.environ.get("FUZZ_EXAMPLES", examples)),
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.generate],  # three edits are few enough to read
        suppress_health_check=list(HealthCheck),
    )


def damaged(text, random):
    """The text after one to three edits, most of which keep it close to its grammar."""
    for _ in range(random.choice((1, 1, 2, 3))):
        text = random.choice((_word, _word, _word, _line))(text, random)
    return text


def _word(text, random):
    words = list(_WORD.finditer(text))
    if not words:
        return text
    index = random.randrange(len(words))
    start, end = words[index].span()
    near = words[max(0, index - 60) : index + 60]
    alike = [word for word in near if word[0].isdecimal() == words[index][0].isdecimal()]
    new = random.choice((random.choice(_ODD_WORDS), random.choice(alike)[0], ""))
    return text[:start] + new + text[random.choice((start, end, end, end)) :]


def _line(text, random):
    lines = text.split("\n")
    one, other = random.randrange(len(lines)), random.randrange(len(lines))
    cut = lines[one][: random.randint(0, len(lines[one]))]
    match random.choice(("drop", "copy", "move", "shorten", "truncate")):
        case "drop":
            del lines[one]
        case "copy":
            lines.insert(other, lines[one])
        case "move":
            lines.insert(other, lines.pop(one))
        case "shorten":
            lines[one] = cut
        case "truncate":
            lines[one:] = [cut]
    return "\n".join(lines)
