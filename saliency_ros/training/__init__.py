"""Training, which alone needs PyTorch on a CPU."""
