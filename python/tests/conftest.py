import pytest
import torch

pytest_plugins = ["pytester"]


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
