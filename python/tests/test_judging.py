import json
import os
import signal
import subprocess
import sys
import threading
import time
import types
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest
import torch
import ulpbench
from ulpbench.tensors import gpu_preset


def product(dtype=np.float32, size=40):
    a, b = np.random.default_rng(0).standard_normal((2, size, size)).astype(dtype)
    return (a.astype(np.float64) @ b.astype(np.float64)).astype(dtype), a, b


@pytest.mark.parametrize("dtype", [np.float32, np.float16, ml_dtypes.bfloat16])
def test_the_rounded_product_passes_and_a_wrong_row_is_named(dtype):
    y, a, b = product(dtype)
    assert ulpbench.assert_accurate(y, "matmul", a, b).tolerance_used <= 1
    y[-1] = 0
    with pytest.raises(
        AssertionError, match=r"(?s)40 of 1600 elements.*worst is \[39, .*the last of 40 rows"
    ):
        ulpbench.assert_accurate(y, "matmul", a, b)


def test_keywords_are_a_layers_parameters():
    x = np.array([[-2, 3]], np.float32)
    assert ulpbench.judge(np.array([[-1, 3]], np.float32), "leaky_relu", x, alpha=0.5)
    assert not ulpbench.judge(np.array([[-1, 3]], np.float32), "leaky_relu", x, alpha=0.25)
    with pytest.raises(ValueError, match="alpah"):
        ulpbench.judge(x, "leaky_relu", x, alpah=0.5)


def test_a_layers_name_has_gradients():
    _, a, b = product()
    dy = a[::-1]
    assert ulpbench.judge((dy @ b.T, a.T @ dy), ulpbench.gradients("matmul"), a, b, dy)
    assert not ulpbench.judge(dy @ b, ulpbench.gradients("matmul", wrt=[0]), a, b, dy)


def test_a_check_that_cannot_fail_raises():
    zeros = np.zeros((8, 8), np.float32)
    assert ulpbench.judge(zeros.copy(), "matmul", zeros, zeros).status == "inconclusive"
    with pytest.raises(AssertionError, match="inconclusive"):
        ulpbench.assert_accurate(zeros.copy(), "matmul", zeros, zeros)


class Foreign:
    """Has nothing but DLPack."""

    def __init__(self, tensor):
        self.__dlpack__ = tensor.__dlpack__
        self.__dlpack_device__ = tensor.__dlpack_device__


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float8_e4m3fn, torch.int8])
@pytest.mark.parametrize("wrap", [Foreign, lambda tensor: tensor])
def test_strides_and_types_survive(dtype, wrap):
    x = torch.arange(24.0).reshape(4, 6).to(dtype).T[1::2]
    y = x.float().numpy().copy()
    assert ulpbench.judge(y, "reorder", wrap(x))
    assert ulpbench.judge(y, lambda x: x.float(), wrap(x))
    assert not ulpbench.judge(y[::-1], "reorder", wrap(x))


def test_byte_order_does_not_matter():
    y, a, b = product()
    assert ulpbench.judge(y.astype(">f4"), "matmul", a.astype(">f4"), b)


@pytest.mark.parametrize(
    ("actual", "formula", "error", "words"),
    [
        (torch.ones(3, 2), torch.exp, ValueError, r"shape \[3, 2\], but the formula's \[2, 3\]"),
        (torch.ones(2, 3).half(), torch.exp, TypeError, "float16, but the formula's float32"),
        (torch.ones(2, 3).double(), torch.exp, TypeError, "itself computed in f64"),
        (torch.ones(2, 3), lambda x: x.double().exp().float(), TypeError, r"(?s)needs no f64.*x\.double"),
        ((torch.ones(2, 3),) * 2, torch.exp, ValueError, "2 tensor"),
        (torch.exp, torch.ones(2, 3), TypeError, "result comes first"),
        ({"a": torch.ones(2, 3)}, lambda x: {"b": x}, ValueError, r"keys \['a'\], but the formula \['b'\]"),
        ((None, torch.ones(2, 3)), lambda x: (x, None), ValueError, "None in another place"),
        (None, torch.exp, ValueError, "no tensor"),
        (torch.ones(2, 3), torch.ones(2, 3), TypeError, "Give the function itself"),
        (torch.ones(2, 3), "exq", ValueError, "exp"),
    ],
)
def test_a_misuse_is_an_error_and_no_verdict(actual, formula, error, words):
    with pytest.raises(error, match=words):
        ulpbench.judge(actual, formula, torch.ones(2, 3))


def test_a_keyword_that_has_no_place_is_explained():
    y, a, b = product()
    with pytest.raises(TypeError, match="no rtol or atol"):
        ulpbench.judge(y, lambda a, b: a @ b, a, b, atol=0.1)
    with pytest.raises(TypeError, match="bias is a tensor"):
        ulpbench.judge(y, "matmul", a, b, bias=b[0])


@pytest.mark.parametrize("formula", ["relu", torch.relu, torch.relu_])
@pytest.mark.parametrize("view", [lambda x: x, lambda x: x.T, torch.Tensor.numpy])
def test_an_input_that_the_kernel_overwrote_is_refused(formula, view):
    x = torch.randn(8, 8)
    with pytest.raises(ValueError, match="shares memory"):
        ulpbench.judge(view(x.abs_()), formula, x)


@pytest.mark.parametrize("x", [torch.arange(-9, 9), np.arange(-9, 9, dtype=np.float32)])
def test_an_overwritten_input_is_refused_though_the_trace_copies_it(x):
    x[:9] *= -1
    with pytest.raises(ValueError, match="shares memory"):
        ulpbench.judge(x, lambda x: x.clamp(min=0), x)


def test_views_and_neighbours_are_no_overwritten_inputs():
    x, y = torch.randn(8, 2, 8).unbind(1)
    assert ulpbench.judge(y.copy_(x.exp()), torch.exp, x)
    assert ulpbench.judge((y, x.T), lambda x: (x.exp(), x.T), x)


def test_dictionaries_are_matched_by_key():
    def formula(x):
        return {"a": x.exp(), "b": [x.sin(), x.cos()]}

    x = torch.randn(50)
    assert ulpbench.judge({"b": (x.sin(), x.cos()), "a": x.exp()}, formula, x)
    assert not ulpbench.judge({"b": (x.exp(), x.sin()), "a": x.cos()}, formula, x)


def test_numpys_double_is_a_number():
    x = torch.randn(50)
    assert ulpbench.check(torch.mul, torch.mul, x, 1 / np.sqrt(3))


def test_an_empty_result_says_what_was_checked():
    assert "only shapes and types" in ulpbench.check(torch.exp, torch.exp, torch.ones(0, 3)).message


def test_an_integer_past_the_limit_is_refused():
    x = np.array([1 << 40])
    with pytest.raises(ValueError, match="limit of 32 bits"):
        ulpbench.judge(x.copy(), "reorder", x)


def test_what_cannot_fit_is_refused():
    x = torch.ones(1, 1).expand(1 << 19, 8)
    with pytest.raises(ValueError, match="GiB of memory"):
        ulpbench.judge(x, lambda x: (x @ x.T).softmax(-1) @ x, x)


@pytest.mark.parametrize(
    ("capability", "preset"),
    [
        ("61", None),
        ("86", "nvidia-ampere"),
        ("8.9", "nvidia-ada"),
        ("90", "nvidia-hopper"),
        ("120", "nvidia-blackwell"),
    ],
)
def test_a_gpu_has_its_preset(capability, preset):
    assert (
        gpu_preset([types.SimpleNamespace(device=types.SimpleNamespace(compute_capability=capability))])
        == preset
    )


def test_the_message_names_the_gpus_preset(tmp_path):
    y, a, b = product(np.float16)
    on_gpu = Foreign(y + 1)
    on_gpu.device = types.SimpleNamespace(compute_capability="90")
    verdict = ulpbench.judge(on_gpu, "matmul", a, b)
    assert "nvidia-hopper" in verdict.message
    assert json.loads((verdict.save(tmp_path) / "case.json").read_text())["arithmetic"] == "nvidia-hopper"
    assert "nvidia-hopper" not in ulpbench.judge(on_gpu, "matmul", a, b, arithmetic="ieee").message


def test_threads_get_their_own_verdicts():
    x = torch.randn(50, 50)
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(
            lambda i: ulpbench.judge(x.exp() * (i + i % 2), lambda x: x.exp() * i, x).status, range(2, 18)
        )
        assert list(found) == ["pass", "fail"] * 8


def test_ctrl_c_ends_a_long_check(request):
    # A job in the background starts with the signal ignored.
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, earlier))
    # Its reference takes hours, and the signal can only be sent while the GIL is free.
    x = np.ones((1, 1, 2000, 2000), np.float32)
    w = np.ones((1, 1, 1000, 1000), np.float32)
    threading.Thread(target=lambda: (time.sleep(0.5), os.kill(os.getpid(), signal.SIGINT))).start()
    with pytest.raises(KeyboardInterrupt):
        ulpbench.judge(x[..., :1001, :1001].copy(), "conv", x, w)


def test_a_layers_name_needs_no_pytorch():
    program = (
        "import sys, numpy, ulpbench; x = numpy.float32([1, -1]);"
        "ulpbench.check(numpy.abs, 'abs', x); sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_the_callers_float_mode_changes_no_verdict():
    x, big = torch.tensor([1e-39, 1]), torch.tensor([1e30, 2])
    right, flushed = x * big, torch.tensor([0.0, 2])
    torch.set_flush_denormal(True)
    try:
        assert [ulpbench.judge(y, "mul", x, big).status for y in (right, flushed)] == ["pass", "fail"]
    finally:
        torch.set_flush_denormal(False)


def test_python_exits_while_a_daemon_thread_judges():
    program = """if True:
        import threading, time, numpy, ulpbench
        a = numpy.ones((200, 200), numpy.float32)
        def judge():
            while True:
                ulpbench.judge(a * 200, "matmul", a, a)
        threading.Thread(target=judge, daemon=True).start()
        time.sleep(0.3)"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_formula_that_is_zero_throughout_proves_nothing():
    zeros = torch.zeros(8, 8)
    assert ulpbench.judge(zeros * 2, lambda x: x * 2, zeros).status == "inconclusive"
