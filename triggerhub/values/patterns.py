"""Users' regular expressions, within limits: nothing can interrupt `re`, and it holds the GIL while it backtracks."""

import re
from functools import lru_cache

lazy import regex

MAX_SIZE = 20_000
TOKEN = re.compile(r"\\.|\[\^?+\]?+(?:\\.|[^\\\]])*+\]?|\(\?#[^)]*+\)?|\{(?P<least>\d+)(?:,\d*)?\}|.", re.DOTALL)
SECONDS = 0.1
SECONDS_PER_CHARACTER = 1e-6


class PatternTooLarge(ValueError):
    pass


def check_pattern(pattern: str) -> str:
    """The syntax is that of `re`."""
    try:
        compile_pattern(pattern)
        re.compile(pattern)
    except (re.error, OverflowError) as error:
        raise ValueError(f"not a regular expression: {error}") from None
    return pattern


@lru_cache(maxsize=256)
def compile_pattern(pattern: str) -> regex.Pattern[str]:
    if len(pattern) > MAX_SIZE or _expanded_size(pattern) > MAX_SIZE:
        raise PatternTooLarge(f"too large a pattern: over {MAX_SIZE:,} characters with its repeats written out")
    try:
        return regex.compile(pattern, cache_pattern=False)
    except (regex.error, RecursionError) as error:
        raise ValueError(f"not a regular expression: {error}") from None


def has_match(pattern: str, text: str, whole: bool = True) -> bool:
    """Raises TimeoutError if it takes far longer than reading the text."""
    compiled = compile_pattern(pattern)
    # The timeout counts the CPU time of all threads, so the others must not run meanwhile.
    timeout = SECONDS + SECONDS_PER_CHARACTER * len(text)
    return bool((compiled.fullmatch if whole else compiled.search)(text, concurrent=False, timeout=timeout))


def _expanded_size(pattern: str) -> int:
    """`regex` compiles `x{n}` to n copies of x, so a short pattern can take gigabytes."""
    sizes, last = [0], 0  # Of each open group, and of what a repeat would apply to.
    for token in TOKEN.finditer(pattern):
        if token["least"]:
            copies = max(1, int(token["least"].lstrip("0")[:9] or 0))
            sizes[-1] += last * (copies - 1)
            last *= copies
        elif token[0] == "(":
            sizes.append(0)
        else:
            size = sizes.pop() if token[0] == ")" and len(sizes) > 1 else 1
            sizes[-1] += size
            last = max(size, last) if token[0].isspace() or token[0].startswith("(?#") else size
        if sizes[-1] > MAX_SIZE:
            break
    return sum(sizes)
