"""The plugin and the page about it, with the program that reads what they write."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PROGRAM = os.environ.get("ULPBENCH_PROGRAM", ROOT / "build/release/bin/ulpbench")
TESTS = """
import os, numpy as np, pytest, ulpbench

@pytest.mark.parametrize("layer", ["exp", "tanh"])
def test_layer(layer):
    x = np.random.default_rng().standard_normal((20, 30), np.float32)
    gain = np.float32(os.environ.get("GAIN", 1) if layer == "exp" else 1)
    ulpbench.check(lambda x: getattr(np, layer)(x.astype(float)).astype(x.dtype) * gain, layer, x, time=True)
    ulpbench.assert_accurate(abs(x), "abs", x)
"""


def program(*arguments):
    return subprocess.run([PROGRAM, *arguments], capture_output=True, text=True)


def statuses(file):
    return {
        row["case"].partition("::")[2]: row["status"] for row in json.loads(Path(file).read_text())["results"]
    }


def blocks(page, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", (ROOT / page).read_text())


@pytest.mark.parametrize("options", [[], ["-n", "2"]])
def test_results_show_a_new_failure_and_bundles_replay_it(pytester, monkeypatch, options):
    pytester.makepyfile(TESTS)
    pytester.runpytest_subprocess("--ulpbench-json=before.json", *options).assert_outcomes(passed=2)
    names = ["test_layer[exp]", "test_layer[exp]#2", "test_layer[tanh]", "test_layer[tanh]#2"]
    assert statuses("before.json") == dict.fromkeys(names, "pass")
    monkeypatch.setenv("GAIN", "1.01")
    run = pytester.runpytest_subprocess(
        "--ulpbench-json=after.json", "--ulpbench-save-failures=bugs", *options
    )
    run.assert_outcomes(passed=1, failed=1)
    assert statuses("after.json")["test_layer[exp]"] == "fail"

    compared = program("compare", "before.json", "after.json")
    assert compared.returncode == 1
    assert "test_layer[exp]" in compared.stdout
    assert program("report", "before.json", "after.json", "--out", "page.html").returncode == 0
    [bundle] = Path("bugs").iterdir()
    replay = ["run", bundle / "case.json", "--backend", "recorded"]
    assert "1.01" in program(*replay).stdout
    held = program(*replay, "--baseline", "before.json")
    assert held.returncode == 1
    assert "baseline" in held.stdout


@pytest.mark.parametrize("options", [[], ["-n", "2"]])
def test_results_agree_with_pytest(pytester, monkeypatch, options):
    pytester.makepyfile("""
        import os, numpy as np, pytest, ulpbench
        x = np.float32([1, -2, 3])

        def verify(gain=1):
            ulpbench.assert_accurate(abs(x) * gain, "abs", x)

        verify()

        def test_raises_early():
            assert "BROKEN" not in os.environ
            verify()

        def test_raises_late():
            verify()
            assert "BROKEN" not in os.environ

        @pytest.mark.xfail
        def test_known():
            verify(2)

        def test_planted():
            with pytest.raises(AssertionError):
                verify(2)

        def test_skipped():
            pytest.skip()
    """)
    pytester.runpytest_subprocess("--ulpbench-json=before.json", *options)
    monkeypatch.setenv("BROKEN", "1")
    pytester.runpytest_subprocess("--ulpbench-json=after.json", *options)
    assert statuses("after.json") == {
        "": "pass",
        "test_raises_early": "error",
        "test_raises_late": "pass",
        "test_raises_late#2": "error",
        "test_known": "xfail",
        "test_planted": "xfail",
    }
    assert len(json.loads(Path("after.json").read_text())["results"]) == 6
    assert "2 newly failing" in program("compare", "before.json", "after.json").stdout


def test_a_run_that_stops_early_says_so(pytester, monkeypatch):
    pytester.makepyfile(TESTS)
    monkeypatch.setenv("GAIN", "2")
    pytester.runpytest_subprocess("--ulpbench-json=cut.json", "-x")
    assert json.loads(Path("cut.json").read_text())["complete"] is False


def test_a_test_file_is_not_taken_for_the_results(pytester):
    file = pytester.makepyfile(TESTS)
    assert pytester.runpytest_subprocess("--ulpbench-json", file).ret == pytest.ExitCode.USAGE_ERROR
    assert "test_layer" in file.read_text()


def test_the_manuals_example_fails_as_shown_and_passes_once_mended(pytester):
    example = blocks("docs/python.md", "python")[0]
    mended = "\n".join(line for line in example.splitlines() if "a fault" not in line)
    pytester.makepyfile(test_faulty=example, test_mended=mended, test_readme=blocks("README.md", "python")[0])
    run = pytester.runpytest_subprocess("--ulpbench-save-failures=bugs")
    run.assert_outcomes(passed=2, failed=1)
    run.stdout.fnmatch_lines(
        [f"*{line.strip().replace('...', '*')}" for line in blocks("docs/python.md", "text")[0].splitlines()]
    )
    # The traceback ends in the test.
    run.stdout.fnmatch_lines(["test_faulty.py:*: AssertionError"])
    [bundle] = Path("bugs").iterdir()
    assert program("run", bundle / "case.json", "--backend", "recorded").returncode == 1
    assert program("run", bundle / "case.json", "--backend", "openmp", "--no-timing").returncode == 0


def test_a_saved_failure_shrinks_to_its_wrong_element(pytester):
    pytester.makepyfile("""
        import torch, ulpbench
        from torch.nn.functional import linear

        def test_linear():
            x, w, b = torch.randn(4, 10, 32), torch.randn(24, 32), torch.randn(24)
            y = linear(x, w, b)
            y[1, 3, 8] = 1000
            ulpbench.assert_accurate(y, lambda x, w, b: linear(x, w, b), x, w, b)
    """)
    pytester.runpytest_subprocess("--ulpbench-save-failures=bugs").assert_outcomes(failed=1)
    [bundle] = Path("bugs").iterdir()
    assert "[1:2, 3:4, 8:9]" in program("shrink", bundle / "case.json", "--out", "small").stdout
    small = json.loads(Path("small/case.json").read_text())
    assert [each["shape"] for each in small["inputs"]] == [[1, 1, 32], [1, 32], [1]]
    assert "actual 1000," in program("run", "small/case.json", "--backend", "recorded").stdout
