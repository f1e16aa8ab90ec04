"""The published formulas in plain float64, against which the fast code is checked."""

import numpy as np
from scipy import ndimage, stats


def luminance(bgr):
    return bgr.astype(float) @ [0.114, 0.587, 0.299]


def retina(grey, compression=False):
    def layers(image):
        photoreceptors = ndimage.gaussian_filter(image, 0.318)
        return photoreceptors, ndimage.gaussian_filter(photoreceptors, 0.96)

    if compression:
        local_mean = layers(grey)[1]
        knee = 0.1 + 410 * local_mean / (local_mean + 105)
        grey = (255 + knee) * grey / (grey + knee)
    photoreceptors, horizontal = layers(grey)
    return photoreceptors - horizontal


def static_map(bgr, orientations=6, bands=4, compression=False):
    height, width = bgr.shape[:2]
    window = np.outer(1 - np.linspace(-1, 1, height) ** 8, 1 - np.linspace(-1, 1, width) ** 8)
    spectrum = np.fft.fft2(retina(luminance(bgr), compression) * window)
    v, u = np.meshgrid(np.fft.fftfreq(height), np.fft.fftfreq(width), indexing="ij")
    energy = np.empty((bands, orientations, height, width))
    for band, angle in np.ndindex(bands, orientations):
        f, theta = 0.25 / 2**band, np.pi * angle / orientations
        along = u * np.cos(theta) + v * np.sin(theta)
        across = v * np.cos(theta) - u * np.sin(theta)
        gabor = np.exp(-((along - f) ** 2 + across**2) / (2 * (0.3265 * f) ** 2))
        energy[band, angle] = np.abs(np.fft.ifft2(spectrum * gabor)) ** 2

    total = np.zeros((height, width))
    for band, angle in np.ndindex(bands, orientations):
        neighbours = [other for other in (band - 1, band + 1) if 0 <= other < bands]
        inhibition = 0.5 if len(neighbours) == 2 else 0.25
        x = energy[band, angle] + 0.5 * energy[neighbours, angle].sum(axis=0)
        x -= inhibition * (energy[band, angle - 1] + energy[band, (angle + 1) % orientations])
        x = (x - x.min()) / (x.max() - x.min())
        x *= (x.max() - x.mean()) ** 2
        level = 0.2 * x.max()
        total += np.where(x <= level, 0, (x - level) * x.max() / (x.max() - level))
    return total * window


def max_skewness(s, d, f, gamma):
    alpha = s.max()
    beta = max(stats.skew(d, axis=None), 0) if d.std() > 0 else 0
    s, d, f = alpha * s, beta * d, gamma * f
    return s + d + f + s * d + d * f + s * f


def two_path(rule, frames):
    """The last of `frames`, each (static, dynamic, face), fused by a rule of appendix C."""
    frames = [[m / max(m.max(), 1) for m in maps] for maps in frames]
    s, d, f = frames[-1]
    if rule == "information":
        level = 0.6 * max(s.max(), d.max())
        shares = [(m > level).mean() for m in (s, d)]
        i_s, i_d = (-np.log(share) if share else 0 for share in shares)
        return i_s * s.max() * i_s * s + i_d * d.max() * i_d * d + f
    if rule == "motion_priority":
        a = d.max() - d.mean()
        w = a * np.exp(1 - a)
        return (1 - w) * s + w * d + f
    if rule == "threshold_mask":
        return np.maximum(s, np.where(s > s.mean(), d, 0)) + f
    if rule == "key_memory":
        kept = np.zeros(4)
        for k, (static, dynamic, _) in enumerate(frames, start=1):
            now = [static.mean(), dynamic.mean(), static.var(), dynamic.var()]
            kept += (now - kept) / min(k, 2)
        return max((kept[0] - kept[1]) / (kept[2] ** 0.5 + kept[3] ** 0.5), 0) * s + d + f
    assert rule == "dynamic_weight"
    a = d.mean() / (s.mean() + d.mean())
    return a * d + (1 - a) * s + f


def correlation(a, b):
    return np.corrcoef(np.ravel(a), np.ravel(b))[0, 1]


def angular_error(flow, truth):
    """Degrees, for ...×2 flows."""
    cosine = ((flow * truth).sum(-1) + 1) / np.sqrt(
        ((flow**2).sum(-1) + 1) * ((truth**2).sum(-1) + 1)
    )
    return np.degrees(np.arccos(np.clip(cosine, -1, 1)))
