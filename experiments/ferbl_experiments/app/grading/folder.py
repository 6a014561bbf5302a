"""The folder of a grade, in which each answer is kept as soon as it is given."""

import contextlib
import json
from pathlib import Path
from typing import Any

from ferbl_agents.runs.folder import RunFolder, has_format
from ferbl_agents.storage import files
from ferbl_env.errors import InputError, brief
from ferbl_experiments.app.grading import result
from ferbl_experiments.histories import hands

FORMAT, FORMAT_VERSION = "grade answers", 1

_MAX_BYTES = 10**9
_TERMS = {"rules": dict, "seed": int, "decisions": int, "agent": dict, "reference": dict}

# The episode, a hash of its earlier deals, and the actions that this deal has had so far.
Question = tuple[int, int, tuple[int, ...]]


class GradeFolder(RunFolder):
    NOUN = "grade"
    MARKER = CHECKPOINT = "answers.jsonl"
    RESULT = "grade.json"

    def run_files(self) -> list[Path]:
        if not has_format(self.path / self.MARKER, FORMAT):
            return [self.result] * has_format(self.result, result.FORMAT)
        return [self.path / name for name in (hands.FILE_NAME, self.RESULT, self.MARKER)]

    def needed_names(self) -> list[str]:
        return [self.MARKER, self.RESULT, hands.FILE_NAME]

    def has_progress(self) -> bool:
        return super().has_progress() and len(self._lines()) > 1

    def begin(self, terms: dict[str, Any], resume: bool) -> dict[Question, int]:
        """Store the run's `terms`, and return its answers so far.

        A question whose line is broken is asked again.
        """
        file, lines = self.current / self.MARKER, self._lines()[1:] if resume else []
        header = {"format": FORMAT, "version": FORMAT_VERSION, **terms}
        files.write_text(file, "\n".join([json.dumps(header), *lines]))
        answers = {}
        for line in lines:
            with contextlib.suppress(ValueError, TypeError):
                episode, past, before, action = json.loads(line)
                answers[episode, past, tuple(before)] = int(action)
        return answers

    def add_answer(self, question: Question, action: int) -> None:
        # The line break comes first, so that a line that a crash has cut harms no other.
        files.append(self.current / self.MARKER, f"\n{json.dumps([*question, action])}".encode())

    def terms(self) -> dict[str, Any]:
        file = self.current / self.MARKER
        try:
            header = dict(json.loads(self._lines()[0]))
        except (ValueError, TypeError, IndexError):
            header = {}
        if header.get("format") != FORMAT:
            raise InputError(f"{file} does not begin as the answers of a grade do")
        if header.get("version") != FORMAT_VERSION:
            raise InputError(f"{file} has version {brief(header.get('version'))}; upgrade Ferbl")
        for name, kind in _TERMS.items():
            if not isinstance(header.get(name), kind):
                raise InputError(f"{file} is damaged: its first line has no sound {name}")
        return header

    def _lines(self) -> list[str]:
        return files.read_text(self.current / self.MARKER, _MAX_BYTES).strip().splitlines()
