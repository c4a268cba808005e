"""The code that a lesson's prose tells the learner to paste."""

import re

from builders.lessons import cells_of, lesson


def pasted(number, word):
    """The one Python block that holds `word`."""
    prose = "\n".join(c.source for c in cells_of(lesson(number)) if c.cell_type == "markdown")
    (block,) = [code for code in re.findall(r"```python\n(.*?)```", prose, re.S) if word in code]
    return block
