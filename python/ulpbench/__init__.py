"""Checks a kernel against its formula, with a tolerance derived from the arithmetic."""

from ulpbench._core import version as __version__
from ulpbench.calling import check
from ulpbench.formula import UnsupportedOperatorError, gradients
from ulpbench.judging import assert_accurate, judge
from ulpbench.verdict import Verdict

__all__ = [
    "UnsupportedOperatorError",
    "Verdict",
    "__version__",
    "assert_accurate",
    "check",
    "gradients",
    "judge",
]
