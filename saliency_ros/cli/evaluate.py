"""`saliency evaluate`."""

import json
from argparse import Namespace

from tqdm import tqdm

from saliency_ros.cli.options import load_config
from saliency_ros.evaluation.gaze_data import read_gaze
from saliency_ros.evaluation.protocol import Scores, average, evaluate
from saliency_ros.pipeline import Pipeline

_MEASURES = ("NSS", "CC", "AUC", "sAUC", "SIM", "KL", "KLsym", "TC")


def main(arguments: Namespace) -> None:
    """Prints the scores. People watched a screen, so the centre bias is on unless set."""
    config = load_config(arguments, center_bias=True)
    stimuli = read_gaze(arguments.dataset.expanduser())
    pipeline = Pipeline(config)
    each = evaluate(pipeline, tqdm(stimuli, unit="file", disable=None))
    mean = average(each.values())
    if arguments.json:
        report = {"format_version": 1, "models": pipeline.describe(), "mean": mean, "each": each}
        print(json.dumps(report | {"config": config.model_dump(mode="json")}, indent=2))
        return
    rows = {name: of["model"] for name, of in each.items() if getattr(arguments, "verbose", False)}
    rows |= {config.model: mean["model"], "centre prior": mean["centre prior"]}
    print(
        f"{len(each)} of {len(stimuli)} files scored; faces: {pipeline.describe()['face_detector']}"
    )
    print(_table(rows))
    viewers = mean["viewers"]
    print(f"Dispersion between viewers: {viewers['dispersion']:.1f} deg²")
    if "on_faces" in viewers:
        print(
            f"Where faces were found, {viewers['on_faces']:.1f}% of fixations were on one; "
            f"the nearest was {viewers['face_distance']:.2f}° away on average"
        )


def _table(rows: Scores) -> str:
    width = max(map(len, rows))
    measures = [name for name in _MEASURES if name in rows["centre prior"]]
    lines = [" " * width + "".join(f"{name:>8}" for name in measures)]
    for subject, scores in rows.items():
        lines.append(f"{subject:<{width}}" + "".join(f"{scores[name]:8.3f}" for name in measures))
    return "\n".join(lines)
