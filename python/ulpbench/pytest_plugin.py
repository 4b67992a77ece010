"""Collects the verdicts that tests assert, as a results file and as bundles."""

import json
import threading
import time
from collections.abc import Generator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pytest

from ulpbench import _core
from ulpbench.verdict import Verdict, listeners

# Under xdist, this attribute of a test's report carries its rows to the process that writes the file.
_ROWS = "ulpbench_rows"


@dataclass
class _Test:
    """What its reports have told."""

    parts: dict[str, str] = field(default_factory=dict)
    """The results of each verdict, by name."""
    failure: str | None = None
    excuse: str = "the test expects it"

    def results(self, nodeid: str) -> dict[str, Any]:
        """They agree with pytest, or `compare` would miss a kernel that raises, and blame an expected failure."""
        parts = {name: json.loads(text) for name, text in self.parts.items()}
        rows = [part["results"][0] for part in parts.values()]
        if self.failure is None:
            for row in rows:
                if row["status"] == "fail":
                    row |= {"status": "xfail", "known_issue": self.excuse}
        elif all(row["status"] == "pass" for row in rows):
            name = f"{nodeid}#{len(rows) + 1}" if rows else nodeid
            parts[name] = _error_part(name, self.failure)
        return parts


def _error_part(name: str, message: str) -> dict[str, Any]:
    row = {
        "case": name,
        "layer": "",
        "backend": "recorded",
        "status": "error",
        "kind": "error",
        "message": message,
    }
    return {
        "version": 1,
        "started": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        "software": {"backends": {"recorded": {}}},
        "results": [row],
    }


class _Recorder:
    def __init__(self, config: pytest.Config, results: Path | None, failures: Path | None) -> None:
        self._writes = not hasattr(config, "workerinput")
        self._results = results
        self._failures = failures
        self._start = time.monotonic()
        self._test = "collection"
        self._count = 0
        self._unreported: list[tuple[str, str]] = []
        self._tests: dict[str, _Test] = {}
        self._lock = threading.Lock()

    def hear(self, verdict: Verdict) -> None:
        with self._lock:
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
        test = self._tests.setdefault(report.nodeid, _Test())
        for name, text in getattr(report, _ROWS, []):
            # Each of xdist's workers collects, and reports what it asserted then with its first test.
            owner = test if name.startswith(report.nodeid) else self._tests.setdefault("", _Test())
            owner.parts[name] = text
        if report.failed and test.failure is None:
            crash = getattr(report.longrepr, "reprcrash", None)
            text = crash.message.partition("\n")[0] if crash else report.longreprtext.rpartition("\n")[2]
            test.failure = text.encode(errors="replace").decode()
        test.excuse = getattr(report, "wasxfail", "") or test.excuse

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        ran_to_end = exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)
        complete = ran_to_end and not session.shouldfail and not session.shouldstop
        if self._writes and self._results and not session.config.option.collectonly:
            named = {
                name: part for id_, test in self._tests.items() for name, part in test.results(id_).items()
            }
            parts = [json.dumps(named[name]) for name in sorted(named)]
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
