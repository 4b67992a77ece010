"""From a PyTorch formula to a fused graph. Only this folder imports PyTorch as it loads."""
