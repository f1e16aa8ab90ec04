"""`saliency run --ray`, on a real cluster that nothing outside it can reach."""

import json
import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from bags import at, camera, lines, meta, raw, write_bag
from scenes import portrait, with_patch

APART = ["unshare", "--map-root-user", "--net", "--pid", "--kill-child", "--mount-proc"]


@pytest.mark.skipif(find_spec("ray") is None, reason="needs the 'fleet' extra")
def test_eight_bags_with_a_machine_killed_give_a_local_runs_files(saliency):
    if not shutil.which("ip") or subprocess.run([*APART, "true"]).returncode:
        pytest.skip("needs `ip`, and the right to make namespaces")
    bags, picture = [f"{index}.bag" for index in range(8)], portrait()[0]
    for number, name in enumerate(bags):
        frames = (with_patch(picture, 60 * number + 60, 200 + 4 * index) for index in range(30))
        messages = [raw(frame[::2, ::2].copy(), at(index)) for index, frame in enumerate(frames)]
        write_bag(Path(name), camera(messages), "ros1")

    def words(folder):
        return [
            "--set=device=cpu",
            *(f"-o{folder}/{{name}}{end}" for end in (".jsonl", ".mcap", "/")),
        ]

    def files(folder):
        found = (path for path in Path(folder).rglob("*.*") if not path.match("*.meta.json"))
        return {path.relative_to(folder): path.read_bytes() for path in found}

    # An .mcap records the settings, and Ray's jobs take one thread each.
    assert saliency("run", *bags, "--jobs=2", "--set=threads=1", *words("local"))[0] == 0
    script = Path(__file__).with_name("two_machines.sh")
    command = [*APART, "bash", script, *bags, *words("fleet")]
    subprocess.run(command, env=os.environ | {"PYTHON": sys.executable}, check=True, timeout=600)

    for log in "absent.log", "stranger.log":
        assert "cannot join a Ray cluster" in Path(log).read_text().splitlines()[-1]
    assert not json.loads(Path("killed.log").read_text())["complete"]
    local, fleet = files("local"), files("fleet")
    assert len(local) == 8 * (3 + 30)
    assert [name for name in local | fleet if local.get(name) != fleet.get(name)] == []
    assert all(meta(f"fleet/{index}.mcap")["complete"] for index in range(8))
    assert Path("first.log").read_text().count("30 frame(s)") == 8
    assert "Skipping 8 of 8" in Path("second.log").read_text()
    assert Path("stopped.log").read_text() == "status 130\n"
    stopped = meta("stopped.jsonl")
    assert (stopped["complete"], stopped["frames"]) == (False, len(lines("stopped.jsonl")))
