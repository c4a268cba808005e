"""The coding task: its prompts, and the scripts that pick the agent's steps."""

from typing import NamedTuple


class Call(NamedTuple):
    tool: str
    arguments: dict[str, str]


# What follows a reply: a tool call with its result, or the user's next message.
Move = Call | str


def call(tool: str, **arguments: str) -> Call:
    return Call(tool, arguments)


def read(module: str) -> Call:
    return call("read_file", path=f"lending/{module}.py")


def edit(module: str, old: str, new: str) -> Call:
    return call("edit_file", path=f"lending/{module}.py", old=old, new=new)


def run_tests(group: str = "") -> Call:
    return call("run_tests", group=group)


SYSTEM = """\
You are a coding agent. You work in the user's repository through the tools above.
Read the code before you change it. Make the smallest change that solves the problem, and run \
the tests after every change. Never say that a test passes unless you have seen it pass.
Unless the user asks for more, answer in one short sentence that says what you found or what you \
will do next."""

INSTRUCTIONS = """\
# Project instructions

This repository is the loan desk of a small library, written in Python.
- The rules in README.md are the specification. Where the code disagrees, the code is wrong.
- Money is counted in whole cents, never in floats.
- Functions take today's date as an argument and never read the clock.
- Use only the standard library, and do not edit the tests to make them pass."""

TASK = "A book that came back four days late was fined $1.00. It should be 25 cents. Fix the fine."
SUMMARISE = "Summarise the work so far: what was asked, what was changed and what is left to do."

FIX_FINE = edit("fines", "late * CENTS_A_DAY", "(late - FREE_DAYS) * CENTS_A_DAY")

SHORT: list[Move] = [
    call("list_files"),
    read("loans"),
    read("fines"),
    call("read_file", path="README.md"),
    "continue",
    run_tests("fines"),
    FIX_FINE,
    run_tests("fines"),
    "continue",
]

LONG: list[Move] = [
    *SHORT[:-1],
    "Good. Now make all the other tests pass too.",
    run_tests(),
    read("checks"),
    call("search", text="renew"),
    edit("loans", "self.renewals > MAX_RENEWALS", "self.renewals >= MAX_RENEWALS"),
    read("loans"),
    "continue",
    read("catalogue"),
    edit("catalogue", "words in book.title", "words.lower() in book.title.lower()"),
    read("catalogue"),
    run_tests(),
    read("report"),
    edit("report", "total = cents", "total += cents"),
    read("report"),
    run_tests(),
    "Review the fines once more, and check that the tests cover every function.",
    call("search", text="def "),
    read("fines"),
    call("read_file", path="README.md"),
    read("checks"),
    "continue",
]

MEMORY: list[Move] = [
    call("read_file", path="README.md"),
    read("fines"),
    read("loans"),
    read("report"),
    "Remember for the future that every change to a fine must be reviewed as a diff.",
    call("remember", note="Review every change to a fine as a diff."),
    FIX_FINE,
    call("show_diff"),
    run_tests("fines"),
    "continue",
]

WRITING_TASK = "I need tests and documentation for lending/fines.py. Read it first."
WRITING: list[Move] = [
    read("fines"),
    "Write a complete unittest module for fine(), with 20 test methods. Give all the code.",
    "Write a complete unittest module for owed(), with 20 test methods. Give all the code.",
    "Write a complete unittest module for days_late(), with 20 test methods. Give all the code.",
    "Write a complete unittest module for dollars(), with 20 test methods. Give all the code.",
]

PREFIX: list[Move] = [
    call("search", text="FREE_DAYS"),
    FIX_FINE,
    read("checks"),
    read("loans"),
    read("fines"),
    run_tests("fines"),
]
