"""From a saliency map to things worth looking at."""
