import io

import cv2
import numpy as np
import pytest
from bags import at, camera, compressed, info, jpeg, lines, raw, read_mcap, write_bag
from PIL import Image, ImageOps
from scenes import portrait
from sphere import degrees_between, direction, room, with_face

from saliency_ros.cli.main import main
from saliency_ros.errors import InputError
from saliency_ros.messages.image_message import ImageDecoder

FRAME = portrait()[0]


def packed(picture, mode="RGB", turn=1, form="JPEG", **options):
    file, exif = io.BytesIO(), Image.Exif()
    exif[274] = turn
    Image.fromarray(picture[..., ::-1]).convert(mode).save(file, form, exif=exif, **options)
    return file.getvalue()


def for_the_model(content, side, label="jpeg"):
    return ImageDecoder(needed_side=side).for_the_model(compressed(content, 0, label))


@pytest.mark.parametrize(
    ("side", "factor", "options"),
    [
        (320, 2, {}),
        (161, 2, {"turn": 6}),
        (160, 4, {"mode": "L"}),
        (100, 4, {"mode": "CMYK", "turn": 2}),
        (10, 8, {"progressive": True}),
    ],
)
def test_a_reduced_jpeg_is_the_mean_of_the_whole_ones_pixels(side, factor, options):
    content = packed(FRAME, **options)
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO(content))).convert("RGB")
    truth, found = np.asarray(upright)[..., ::-1], for_the_model(content, side)
    assert found.shape == truth.shape and np.array_equal(found.whole, truth)
    means = truth.reshape(-1, factor, truth.shape[1] // factor, factor, 3).mean(axis=(1, 3))
    assert found.pixels.shape == means.shape and np.abs(found.pixels - means).mean() < 2


@pytest.mark.parametrize(
    ("content", "side", "label"),
    [
        (packed(FRAME), 321, "jpeg"),
        (packed(FRAME[1:]), 80, "jpeg"),
        (packed(FRAME, form="PNG"), 80, "jpeg"),
        (packed(FRAME, "L"), 80, "bayer_rggb8; jpeg compressed bayer_rggb8"),
    ],
    ids=["needed", "odd", "png", "mosaic"],
)
def test_what_would_lose_by_it_is_decoded_whole(content, side, label):
    found = for_the_model(content, side, label)
    assert np.array_equal(found, ImageDecoder()(compressed(content, 0, label)))


def test_a_cut_jpeg_and_depth_are_refused_as_ever():
    with pytest.raises(InputError, match="damaged"):
        for_the_model(packed(FRAME)[:9000], 80)
    with pytest.raises(InputError, match="depth image"):
        for_the_model(packed(FRAME, "L"), 80, "16UC1; jpeg compressed mono8")


def run(*words):
    assert main(["run", *map(str, words), "--set", "device=cpu"]) == 0


def test_a_large_jpeg_gives_its_raw_twins_places_and_pictures(tmp_path):
    message = jpeg(cv2.resize(FRAME, (1920, 1440)), at(0))
    picture, lens = cv2.imdecode(message.data, 1), info(2400.0, (1920, 1440))
    found = {}
    for name, each in (("jpeg", message), ("raw", raw(picture, at(0)))):
        bag = write_bag(tmp_path / name, [("/cam/camera_info", at(0), lens), *camera([each])])
        outputs = tmp_path / f"{name}.jsonl", tmp_path / f"{name}.mcap"
        run(bag, "-o", outputs[0], "-o", outputs[1], "--set", "working_size=320")
        found[name] = lines(outputs[0])[0]["faces"][0], read_mcap(outputs[1])
    (face, topics), (twin, twins) = found.values()
    assert face["box"] == pytest.approx(twin["box"], abs=6)
    assert degrees_between(face["direction"], twin["direction"]) < 0.1
    assert list(topics["/saliency/camera_info"][0].k) == list(twins["/saliency/camera_info"][0].k)
    assert topics["/saliency/overlay"][0].width == 1920
    view = topics["/saliency/gaze_view"][0]
    pixels = np.frombuffer(view.data, np.uint8).reshape(view.height, view.width, 3)
    assert pixels[0].tobytes() in picture.tobytes() and view.width > face["box"][2]


def test_a_large_panorama_is_never_decoded_whole_for_its_numbers(tmp_path, monkeypatch):
    sphere = cv2.resize(with_face(room(), 90, 20, 8), (3840, 1920))
    cv2.imwrite(str(tmp_path / "a.jpg"), sphere)
    asked = []
    monkeypatch.setattr("saliency_ros.media.image_file.decode_image", lambda *_: asked.append(1))
    run(tmp_path / "a.jpg", "-o", tmp_path / "r.jsonl", "--set", "projection=equirectangular")
    face = lines(tmp_path / "r.jsonl")[0]["faces"][0]
    assert degrees_between(face["direction"], direction(90, 20)) < 2 and not asked
    assert face["point"] == pytest.approx((2880, 747), abs=25)
