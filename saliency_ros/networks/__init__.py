"""Saliency networks as files: ours, and SalGAN."""
