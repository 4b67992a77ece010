"""What the judge found."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ulpbench import _core


class Verdict:
    """It is true if the kernel passed. It keeps a copy of the data, for `save`."""

    def __init__(self, judgement: _core.Judgement, name: str, remarks: list[str]) -> None:
        self._judgement = judgement
        self._name = name
        self._remarks = remarks
        self._read()

    def _read(self) -> None:
        self._row: dict[str, Any] = json.loads(self._judgement.results_text(self._name))["results"][0]

    @property
    def status(self) -> str:
        """`pass`, `fail` or `inconclusive`."""
        return str(self._row["status"])

    @property
    def kind(self) -> str | None:
        """Of a failure, such as `precision` or `wrong_value`."""
        return self._row.get("kind")

    @property
    def tolerance_used(self) -> float:
        """The largest share that any element takes. Above 1 is a miss."""
        return float(self._row["accuracy"]["tolerance_used"])

    @property
    def verified_bits(self) -> float:
        """How sharp the check was."""
        return float(self._row["accuracy"]["verified_bits"])

    @property
    def time_ns(self) -> float | None:
        """The median of one call, if `check` was asked to time the kernel."""
        return float(self._row["timing"]["median_ns"]) if "timing" in self._row else None

    @property
    def message(self) -> str:
        return "\n".join(
            [self._headline(), *(f"  {line}" for line in self._details() + self._remarks if line)]
        )

    def _headline(self) -> str:
        if self.status == "pass":
            used = f"with {self.tolerance_used:.2f} of the tolerance"
            return f"{self._name}: pass, to {self.verified_bits:.1f} bits and {used}"
        if self.status == "inconclusive":
            return f"{self._name}: inconclusive, so this check does not show that the kernel is right"
        small = self.kind == "precision"
        return f"{self._name}: the kernel is {'less accurate than its formula' if small else 'wrong'} ({self.kind})"

    def _details(self) -> list[str]:
        diagnosis = self._row.get("diagnosis", "")
        text = str(self._row["message"]).removeprefix(f"{diagnosis}: ")
        lines = [line for line in text.split("; ") if line not in diagnosis]
        return [*lines, f"likely cause: {diagnosis}"] if diagnosis else lines

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Writes a failure as a bundle, which the program replays."""
        return self._judgement.save(Path(folder), self._name, False)

    def __bool__(self) -> bool:
        return self.status == "pass"

    def __repr__(self) -> str:
        return f"<Verdict {self.message}>"


listeners: list[Callable[[Verdict], None]] = []
"""Each hears of every verdict that is asserted."""


def announce(verdict: Verdict) -> None:
    for listener in listeners:
        listener(verdict)
