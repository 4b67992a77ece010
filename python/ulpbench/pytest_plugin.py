"""Collects the verdicts that tests assert, as a results file and as bundles."""

import time
from collections.abc import Generator
from pathlib import Path

import pytest

from ulpbench import _core
from ulpbench.verdict import Verdict, listeners

# Under xdist, this attribute of a test's report carries its rows to the process that writes the file.
_ROWS = "ulpbench_rows"


class _Recorder:
    def __init__(self, config: pytest.Config, results: Path | None, failures: Path | None) -> None:
        self._writes = not hasattr(config, "workerinput")
        self._results = results
        self._failures = failures
        self._start = time.monotonic()
        self._test = "collection"
        self._count = 0
        self._unreported: list[tuple[str, str]] = []
        self._rows: list[tuple[str, str]] = []

    def hear(self, verdict: Verdict) -> None:
        self._count += 1
        name = self._test if self._count == 1 else f"{self._test}#{self._count}"
        if self._results:
            self._unreported.append((name, verdict._judgement.results_text(name)))
        if self._failures and verdict.status == "fail":
            verdict._remarks.append(f"saved as {verdict._judgement.save(self._failures, name, True)}")

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._test = nodeid
        self._count = 0

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        setattr(report, _ROWS, self._unreported)
        self._unreported = []
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._rows += getattr(report, _ROWS, [])

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        ran_to_end = exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)
        complete = ran_to_end and not session.shouldfail and not session.shouldstop
        if self._writes and self._results and not session.config.option.collectonly:
            parts = [text for _, text in sorted(self._rows)]
            _core.write_results(self._results, parts, complete, time.monotonic() - self._start)

    def pytest_unconfigure(self) -> None:
        listeners.remove(self.hear)


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("ulpbench")
    group.addoption("--ulpbench-json", metavar="FILE", help="write the asserted verdicts as a results file")
    group.addoption(
        "--ulpbench-save-failures", metavar="DIR", help="write each failure as a bundle in this folder"
    )


def _writable(config: pytest.Config, option: str, inside: str = "") -> Path | None:
    stated = config.getoption(option)
    if stated is None:
        return None
    path: Path = config.invocation_params.dir / Path(stated).expanduser()
    try:
        _core.require_writable(path / inside)
    except ValueError as error:
        raise pytest.UsageError(f"{option}: {error}") from None
    return path


def pytest_configure(config: pytest.Config) -> None:
    results = _writable(config, "--ulpbench-json")
    failures = _writable(config, "--ulpbench-save-failures", "bundle")
    if results and results.suffix == ".py":
        raise pytest.UsageError(
            f"--ulpbench-json takes the name of a results file, and would replace {results.name}"
        )
    if results or failures:
        recorder = _Recorder(config, results, failures)
        listeners.append(recorder.hear)
        config.pluginmanager.register(recorder)
