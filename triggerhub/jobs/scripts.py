"""Finds the words of a command that something will run as code, also behind `env`, `sudo` or `docker run`."""

import re
from itertools import pairwise, takewhile
from pathlib import Path

SHELL = re.compile(r"(ba|da|z|k|a|fi|c|tc)?sh|su|runuser")
INTERPRETER = re.compile(r"(python|pypy|perl|ruby|node|php)[\d.]*")
WRAPPER = re.compile(r"env|sudo|nice|nohup|timeout|time|xargs")
QUOTED = re.compile(r"""'[^']*'|"[^"]*\"""")
OPTION = re.compile(r"[-+][\w-]*")


def programs(command: list[str]) -> list[str]:
    """The program that a command runs, with any wrappers before it, such as `env` or `sudo`."""
    words = [word for word in command if not (OPTION.fullmatch(word) or re.fullmatch(r"\w+=.*|[\d.]+[smhd]?", word))]
    wrappers = list(takewhile(lambda word: WRAPPER.fullmatch(Path(word).name), words))
    return words[: len(wrappers) + 1]


def shell_script(command: list[str]) -> list[str]:
    """The script of `sh -c`."""
    scripts = []
    for index in _places(command, SHELL):
        takes_user, inline = Path(command[index]).name in ("su", "runuser"), False
        for before, word in pairwise(command[index:]):
            inline |= bool(re.fullmatch(r"-[a-zA-Z]*c[a-zA-Z]*|--command", word))
            if word.startswith("--command=") or not (OPTION.fullmatch(word) or re.fullmatch(r"[-+][a-z]*[oO]", before)):
                scripts += [word] if inline or word.startswith("--command=") else []
                if inline or not takes_user:
                    break  # What follows are the script's own arguments.
    return scripts


def other_script(command: list[str]) -> list[str]:
    """The script of `python -c` and its like, what `ssh` hands to a remote shell, and quoted values in SQL or JSON."""
    scripts = [word for index in _places(command, re.compile("ssh")) for word in command[index + 1 :]]
    if command and Path(command[0]).name not in ("echo", "printf"):
        scripts += [quoted[0] for word in command for quoted in QUOTED.finditer(word)]
    for index in _places(command, INTERPRETER):
        for before, word in pairwise(command[index:]):
            if re.fullmatch(r"-[a-zA-Z]*[ceErp]|--eval|--print", before):
                scripts.append(word)
            if word == "-m" or not (word.startswith("-") or before in ("-W", "-X")):
                break
    return scripts


def _places(command: list[str], names: re.Pattern[str]) -> list[int]:
    return [index for index, word in enumerate(command) if names.fullmatch(Path(word).name)]
