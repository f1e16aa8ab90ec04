"""Scores a pipeline against human gaze on images or videos, beside the centre prior."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from saliency_ros.cameras.resize import fitted_shape
from saliency_ros.errors import InputError
from saliency_ros.evaluation import metrics
from saliency_ros.evaluation.face_measures import dispersion, distance_to_faces
from saliency_ros.evaluation.gaze_data import Stimulus, density, fixation_counts
from saliency_ros.fusion.priors import stretched_prior
from saliency_ros.media.image_file import read_image
from saliency_ros.media.sources import open_source
from saliency_ros.pipeline import Pipeline
from saliency_ros.result import Result

SIZE = 160
_IMAGE_SIGMA, _VIDEO_SIGMA = 5.5, 4.0
_INSTANTS_MS = range(500, 10_001, 500)
_FEWEST_FIXATIONS = 5
_DEGREES_ACROSS = 40.0
"""The thesis' screen. It gives the face measures their unit."""

Scores = dict[str, dict[str, float]]
"""By what is scored ("model", "centre prior", "viewers"), then by measure."""


@dataclass(frozen=True)
class Moment:
    """The fixations on a frame that count, and the frame's shape."""

    shape: tuple[int, ...]
    points: NDArray[np.float64]
    viewers: NDArray[np.int64]
    sigma: float

    def counts(self) -> metrics.Map:
        """The fixations on the grid at which maps are scored."""
        return fixation_counts(self.points, self.shape, fitted_shape(self.shape, SIZE))


class Shown(NamedTuple):
    """An image, or a frame of a video."""

    image: NDArray[np.uint8]
    stamp_ns: int


def fixations_by_frame(stimulus: Stimulus) -> Iterator[tuple[Shown, list[Moment]]]:
    """An image has one moment; a video has one every half second that enough people fixated."""

    def moment(shape: tuple[int, ...], chosen: NDArray[np.bool_], sigma: float) -> Moment:
        return Moment(shape, stimulus.points[chosen], stimulus.viewers[chosen], sigma)

    if stimulus.spans is None:
        image = read_image(stimulus.path)
        if (inside := _inside(stimulus.points, image.shape)).any():
            yield Shown(image, 0), [moment(image.shape, inside, _IMAGE_SIGMA)]
        return
    instants = list(_INSTANTS_MS)
    video = open_source(str(stimulus.path))
    for frame in video.frames():
        shape, found = frame.image.shape, []
        while instants and frame.stamp_ns / 1e6 + 500 / video.rate > instants[0]:
            now = instants.pop(0)
            under_way = (stimulus.spans[:, 0] <= now) & (now < stimulus.spans[:, 1])
            under_way &= _inside(stimulus.points, shape)
            if under_way.sum() >= _FEWEST_FIXATIONS:
                found.append(moment(shape, under_way, _VIDEO_SIGMA))
        yield Shown(frame.image, frame.stamp_ns), found
        if not instants:
            return


def _results(pipeline: Pipeline, stimulus: Stimulus) -> Iterator[tuple[Result, Moment]]:
    pipeline.reset()
    for shown, moments in fixations_by_frame(stimulus):
        result = pipeline.process(*shown)
        yield from ((result, moment) for moment in moments)


def evaluate(pipeline: Pipeline, stimuli: Iterable[Stimulus]) -> dict[str, Scores]:
    """Each stimulus' scores, by file name. A video's are the means over its moments."""
    kept: dict[str, list[tuple[NDArray[np.float32], NDArray[np.float64]]]] = {}
    scores: dict[str, list[Scores]] = {}
    for stimulus in stimuli:
        for result, moment in _results(pipeline, stimulus):
            name, counts = stimulus.path.name, moment.counts()
            small = cv2.resize(result.saliency, counts.shape[::-1], None, 0, 0, cv2.INTER_AREA)
            kept.setdefault(name, []).append(
                (np.asarray(small, np.float32), moment.points / moment.shape[1::-1])
            )
            scores.setdefault(name, []).append(_score(result, moment, small.astype(float), counts))
    if not scores:
        raise InputError("no fixations lie inside the stimuli; x and y are in each file's pixels")
    if len(kept) > 1:
        _add_shuffled_auc(kept, scores)
    return {name: average(of_moments) for name, of_moments in scores.items()}


def average(scores: Iterable[Scores]) -> Scores:
    """Each measure's mean, over the entries that have it."""
    values: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for entry in scores:
        for subject, measures in entry.items():
            for measure, value in measures.items():
                values[subject][measure].append(value)
    return {
        subject: {measure: float(np.mean(found)) for measure, found in measures.items()}
        for subject, measures in values.items()
    }


def _inside(points: NDArray[np.float64], shape: tuple[int, ...]) -> NDArray[np.bool_]:
    return np.asarray(((points >= 0) & (points < shape[1::-1])).all(axis=1))


def _score(result: Result, moment: Moment, saliency: metrics.Map, counts: metrics.Map) -> Scores:
    truth = density(counts, moment.sigma)
    scores = {
        subject: {
            "NSS": metrics.nss(predicted, counts),
            "CC": metrics.cc(predicted, truth),
            "AUC": metrics.auc(predicted, counts),
            "SIM": metrics.sim(predicted, truth),
            "KL": metrics.kl(predicted, truth),
            "KLsym": metrics.symmetric_kl(predicted, truth),
            "TC": metrics.tc(predicted, counts),
        }
        for subject, predicted in _beside_prior(saliency).items()
    }
    degrees = _DEGREES_ACROSS / moment.shape[1]
    scores["viewers"] = {"dispersion": dispersion(moment.points * degrees, moment.viewers)}
    if result.faces:
        boxes = np.array([face.box for face in result.faces])
        distances = distance_to_faces(moment.points * degrees, boxes * degrees)
        scores["viewers"]["face_distance"] = float(distances.mean())
        scores["viewers"]["on_faces"] = float(100 * (distances <= 1).mean())
    return scores


def _beside_prior(saliency: metrics.Map) -> dict[str, metrics.Map]:
    return {"model": saliency, "centre prior": stretched_prior(saliency.shape)}


def _add_shuffled_auc(
    kept: dict[str, list[tuple[NDArray[np.float32], NDArray[np.float64]]]],
    scores: dict[str, list[Scores]],
) -> None:
    """The negatives are the fixations on all the other stimuli, as shares of width and height."""
    points = {name: np.concatenate([p for _, p in found]) for name, found in kept.items()}
    everything = np.concatenate(list(points.values()))
    totals: dict[tuple[int, ...], metrics.Map] = {}
    for name, found in kept.items():
        for (saliency, own), entry in zip(found, scores[name], strict=True):
            shape = saliency.shape
            if shape not in totals:
                totals[shape] = fixation_counts(everything, (1, 1), shape)
            others = totals[shape] - fixation_counts(points[name], (1, 1), shape)
            counts = fixation_counts(own, (1, 1), shape)
            for subject, predicted in _beside_prior(saliency.astype(float)).items():
                entry[subject]["sAUC"] = metrics.auc(predicted, counts, others)
