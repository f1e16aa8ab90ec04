"""`saliency evaluate`."""

import json
from argparse import Namespace

from tqdm import tqdm

from saliency_ros.cli.options import load_config
from saliency_ros.evaluation.gaze_data import read_gaze
from saliency_ros.evaluation.panorama_data import holds_panoramas, list_panoramas
from saliency_ros.evaluation.protocol import Scores, average, evaluate
from saliency_ros.evaluation.sphere_protocol import evaluate_panoramas
from saliency_ros.pipeline import Pipeline

_MEASURES = ("NSS", "CC", "AUC", "sAUC", "SIM", "KL", "KLsym", "TC")


def main(arguments: Namespace) -> None:
    """Prints the scores. For gaze on a screen, the centre bias is on unless it is set."""
    folder = arguments.dataset.expanduser()
    if holds_panoramas(folder):
        config, pairs = load_config(arguments, projection="equirectangular"), list_panoramas(folder)
        pipeline = Pipeline(config)
        each = evaluate_panoramas(pipeline, tqdm(pairs, unit="file", disable=None), folder)
    else:
        config, stimuli = load_config(arguments, center_bias=True), read_gaze(folder)
        pipeline = Pipeline(config)
        each = evaluate(pipeline, tqdm(stimuli, unit="file", disable=None))
    mean = average(each.values())
    if arguments.json:
        report = {"format_version": 1, "models": pipeline.describe(), "mean": mean, "each": each}
        print(json.dumps(report | {"config": config.model_dump(mode="json")}, indent=2))
        return

    print(f"{len(each)} files; model {config.model}, faces {pipeline.describe()['face_detector']}")
    viewers = mean.pop("viewers", {})
    verbose = getattr(arguments, "verbose", False)
    print(_table({name: scores["model"] for name, scores in each.items() if verbose} | mean))
    if "dispersion" in viewers:
        print(f"Dispersion between viewers: {viewers['dispersion']:.1f} deg²")
    if "on_faces" in viewers:
        print(
            f"Where faces were found, {viewers['on_faces']:.1f}% of fixations were on one; "
            f"the nearest was {viewers['face_distance']:.2f}° away on average"
        )


def _table(rows: Scores) -> str:
    width = max(map(len, rows))
    measures = [name for name in _MEASURES if name in rows["model"]]
    lines = [" " * width + "".join(f"{name:>8}" for name in measures)]
    for subject, scores in rows.items():
        lines.append(f"{subject:<{width}}" + "".join(f"{scores[name]:8.3f}" for name in measures))
    return "\n".join(lines)
