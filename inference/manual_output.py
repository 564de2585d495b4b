"""Run the manual's examples, and write what they print into their pages.

    python inference/manual_output.py docs/index.md docs/findings.md README.md

A `text` block that directly follows a `python` or `console` block is that block's output. Give the
tutorial first, since other pages load its model. The sentences around an output quote it, so read
the diff.
"""

import contextlib
import io
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from corpora import read_table

EXAMPLE = re.compile(
    r"^```(python|console)\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?", re.DOTALL | re.MULTILINE
)


def write_reviews() -> None:
    table = read_table("cebab").rename(columns={"text": "review"})
    table["aspects"] = table["aspects"].str.join(";")
    table[["review", "stars", "aspects"]].to_csv("reviews.csv", index=False)


def run_python(code: str, namespace: dict) -> str:
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(code, namespace)
    return printed.getvalue()


def run_commands(lines: str) -> str:
    commands = [[sys.executable, "-m", *shlex.split(line)] for line in lines.splitlines()]
    return "".join(subprocess.check_output(command, text=True) for command in commands)


def renewed(page: str) -> str:
    namespace = {"__name__": "__main__"}

    def renew(example: re.Match) -> str:
        language, code, shown = example.groups()
        # Commands without an output are templates, whose files need not exist.
        if language == "console" and shown is None:
            return example[0]
        printed = run_python(code, namespace) if language == "python" else run_commands(code)
        if shown is None:
            return example[0]
        return f"```{language}\n{code}```\n\n```text\n{printed}```\n"

    return EXAMPLE.sub(renew, page)


if __name__ == "__main__":
    pages = [Path(name).resolve() for name in sys.argv[1:]]
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        write_reviews()
        for page in pages:
            page.write_text(renewed(page.read_text("utf-8")), "utf-8")
