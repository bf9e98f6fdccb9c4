"""Splits the report that CrewAI writes after a task into plain turns."""

import re
from typing import Self

from memory_adapters.core.speakers import ASSISTANT, USER

# A task may quote a transcript, so the role starts at the last "Agent:" before the next label.
_ROLE = r"\nAgent: (?:(?!\nAgent: ).)*?"
_REPORTS = (
    re.compile(rf"Task: (.*?){_ROLE}\nExpected result: .*?\nResult: (.*)", re.S),
    re.compile(rf"Input: (.*?){_ROLE}\nResult: (.*)", re.S),
)
_FINAL_ANSWER = "Final Answer:"


class Said(str):
    """A turn. CrewAI passes only strings from `extract_memories` to `remember_many`."""

    speaker: str

    @classmethod
    def by(cls, speaker: str, text: str) -> Self:
        said = cls(text)
        said.speaker = speaker
        return said


def split_report(content: str) -> list[str]:
    """The request and the answer. Text that is no report stays whole."""
    texts = [content]
    if report := _REPORTS[0].match(content) or _REPORTS[1].match(content):
        answer = report[2].rpartition(_FINAL_ANSWER)[2].strip()
        texts = [Said.by(USER, report[1]), Said.by(ASSISTANT, answer)]
    return [text for text in texts if text.strip()]
