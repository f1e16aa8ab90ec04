"""The model divided over several GPUs, processes or machines."""
