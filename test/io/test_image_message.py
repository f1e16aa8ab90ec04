from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from bridge import cv_bridge_decode
from hypothesis import given, settings
from hypothesis import strategies as st
from scenes import scenery

from saliency_ros.errors import InputError
from saliency_ros.io.image_message import ENCODINGS, ImageDecoder, read_calibration

BGR = cv2.GaussianBlur(scenery("astronaut", (96, 64)), (0, 0), 2)
GREY = cv2.cvtColor(BGR, cv2.COLOR_BGR2GRAY)


def pixels(encoding):
    """The scene in an encoding, made without the conversions that the decoder uses."""
    b, g, r = np.moveaxis(BGR.astype(float), 2, 0)
    y = 16 + 0.257 * r + 0.504 * g + 0.098 * b
    u, v = 128 - 0.148 * r - 0.291 * g + 0.439 * b, 128 + 0.439 * r - 0.368 * g - 0.071 * b
    planes = {"b": b, "g": g, "r": r, "a": 255 + 0 * b}
    name = {"8uc1": "mono", "8uc3": "bgr", "8uc4": "bgra"}.get(encoding, encoding.rstrip("168"))
    if encoding in ("yuv422", "uyvy", "yuv422_yuy2", "yuyv"):
        chroma = np.where(np.arange(96) % 2, v, u)
        values = np.dstack([chroma, y] if encoding in ("yuv422", "uyvy") else [y, chroma])
    elif encoding in ("nv12", "nv21"):
        chroma = np.dstack([u, v] if encoding == "nv12" else [v, u])[::2, ::2]
        values = np.vstack([y, chroma.reshape(32, 96)])
    elif name.startswith("bayer"):
        values = np.empty((64, 96))
        for (row, column), colour in zip(np.ndindex(2, 2), name[-4:], strict=True):
            values[row::2, column::2] = planes[colour][row::2, column::2]
    else:
        values = GREY if name == "mono" else np.dstack([planes[colour] for colour in name])
    values = np.rint(values).astype(np.uint8)
    return values.astype(np.uint16) * 257 if encoding.endswith("16") else values


def message(encoding, values=None, padding=0, big_endian=False):
    values = pixels(encoding) if values is None else values
    values = values.astype(values.dtype.newbyteorder(">" if big_endian else "<"))
    rows = np.frombuffer(values.tobytes(), np.uint8).reshape(len(values), -1)
    rows = np.pad(rows, ((0, 0), (0, padding)), constant_values=77)
    fields = {"height": 64, "width": 96, "step": rows.shape[1], "is_bigendian": int(big_endian)}
    return SimpleNamespace(encoding=encoding.replace("uc", "UC"), data=rows.tobytes(), **fields)


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize(("padding", "big_endian"), [(0, False), (13, True)])
def test_every_encoding_gives_the_scene(encoding, padding, big_endian):
    image = ImageDecoder()(message(encoding, None, padding, big_endian))
    expected = GREY if image.ndim == 2 else BGR
    exact = not encoding.startswith(("bayer", "yu", "uy", "nv"))
    assert np.abs(image.astype(int) - expected).mean() <= (0 if exact else 2.5)


def test_decoding_agrees_with_cv_bridge():
    known = ["rgb8", "bgra8", "rgba8", "rgb16", "yuv422"]
    known += [f"bayer_{pattern}8" for pattern in ("rggb", "bggr", "gbrg", "grbg")]
    messages = [message(encoding) for encoding in known]
    for each, expected in zip(messages, cv_bridge_decode(messages, "bgr8"), strict=True):
        assert np.abs(ImageDecoder()(each).astype(int) - expected).max() <= 1, each.encoding


@pytest.mark.parametrize("bits", [10, 12])
def test_a_shallow_sensor_is_not_black_and_does_not_flare_in_the_dark(bits):
    decode, values = ImageDecoder(), GREY.astype(np.uint16) << (bits - 8)
    assert np.array_equal(decode(message("mono16", values)), GREY)
    assert np.array_equal(decode(message("mono16", values // 8)), GREY // 8)


@pytest.mark.parametrize("label", ["jpeg", "png", "", "rgb8; jpeg compressed bgr8"])
def test_a_compressed_image_is_decoded_by_its_payload(label):
    payload = cv2.imencode(".png", BGR)[1].tobytes()
    assert np.array_equal(ImageDecoder()(SimpleNamespace(format=label, data=payload)), BGR)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"encoding": "16UC1"}, "depth"),
        ({"encoding": "h265"}, "unknown encoding"),
        ({"data": b"short"}, "too few"),
        ({"step": 10}, "too few"),
        ({"width": 0}, "0×64"),
        ({"width": 10**6, "height": 10**6}, "pixels"),
    ],
)
def test_faults_are_named(fault, cause):
    with pytest.raises(InputError, match=cause):
        ImageDecoder()(SimpleNamespace(**vars(message("bgr8")) | fault))


@settings(max_examples=400)
@given(st.sampled_from(sorted(ENCODINGS)), *[st.integers(0, 9)] * 2, *[st.integers(0, 90)] * 2)
def test_any_header_gives_its_picture_or_our_error(encoding, width, height, step, rows):
    fields = {"width": width, "height": height, "step": step, "data": bytes(rows * 9)}
    try:
        image = ImageDecoder()(SimpleNamespace(encoding=encoding, is_bigendian=0, **fields))
    except InputError:
        return
    assert (image.shape[:2], image.dtype) == ((height, width), np.uint8)


def test_a_cut_jpeg_is_refused():
    payload = cv2.imencode(".jpg", BGR)[1].tobytes()
    with pytest.raises(InputError, match="damaged"):
        ImageDecoder()(SimpleNamespace(format="jpeg", data=payload[: len(payload) * 2 // 3]))


def test_calibration_comes_from_k_then_p_then_nowhere():
    roi = SimpleNamespace(x_offset=0, y_offset=0, width=0, height=0)
    info = SimpleNamespace(width=640, height=480, roi=roi, distortion_model="", d=[])
    info.k, info.p = (
        [500, 0, 320, 0, 501, 240, 0, 0, 1],
        [400, 0, 300, 0, 0, 401, 200, 0, 0, 0, 1, 0],
    )
    assert (read_calibration(info).fy, read_calibration(info).cx) == (501, 320)
    info.k = [0] * 9
    assert (read_calibration(info).fy, read_calibration(info).cy) == (401, 200)
    info.p = [0] * 12
    assert read_calibration(info) is None
