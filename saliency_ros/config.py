"""The one definition of every setting: it gives the YAML file, `--set`, ROS and the docs."""

import math
import os
from collections.abc import Mapping
from functools import lru_cache
from importlib.metadata import entry_points
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import AfterValidator, BeforeValidator, ValidationInfo, field_validator

from saliency_ros.settings import Settings, number, option

PATHWAYS = ("static", "dynamic", "face")
ENTRY_POINTS = "saliency_ros.pathways"
KNOWN_PATHWAYS: dict[str, Any] = {}
"""Each subclass of `Pathway` enters itself here, by its name."""

MAX_MEDIAN_FRAMES = 32
_MOST_ENTRIES = 2000

FilePath = Annotated[
    str,
    BeforeValidator(lambda path: os.fspath(path) if isinstance(path, os.PathLike) else path or ""),
    AfterValidator(os.path.expanduser),
]


def _known_pathway(name: str) -> str:
    if name in PATHWAYS or name in KNOWN_PATHWAYS or name in entry_points(group=ENTRY_POINTS).names:
        return name
    raise ValueError("should be 'static', 'dynamic' or 'face', or the name of an installed pathway")


PathwayName = Annotated[str, AfterValidator(_known_pathway)]


class Ball(NamedTuple):
    """An entry of `ignore`."""

    frame: str
    centre: tuple[float, ...]
    radius: float


@lru_cache(maxsize=16)
def _balls(entries: tuple[str, ...]) -> tuple[Ball, ...]:
    balls = []
    for entry in entries:
        frame, *numbers = entry.replace(",", " ").split() or [""]
        values = [_number(each) for each in numbers]
        if len(values) != 4 or not all(abs(each) < 1e9 for each in values) or values[3] <= 0:
            raise ValueError(
                "should have entries like 'map 1.0 2.0 1.5 0.6': frame, x, y, z, radius"
            )
        balls.append(Ball(frame.lstrip("/"), tuple(values[:3]), values[3]))
    return tuple(balls)


@lru_cache(maxsize=16)
def _interests(entries: tuple[str, ...]) -> Mapping[str, float]:
    weights = {}
    for entry in entries:
        label, _, weight = (part.strip() for part in entry.rpartition("="))
        if not label or label in weights or not 0 <= _number(weight) <= 100:
            raise ValueError("should have one entry a class, like 'cup=3', each from 0 to 100")
        weights[label] = float(weight)
    return weights


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def _device_name(name: str, *special: str) -> str:
    kind, _, index = name.partition(":")
    if name == "cuda" or (kind == "cuda" and index.isdecimal()):
        return f"cuda:{int(index or 0)}"
    if name in ("cpu", *special):
        return name
    raise ValueError(f"should be {special[0] or 'empty'}, cpu or cuda:N")


class DeviceSettings(Settings):
    """Stages that run elsewhere than on `device`."""

    static: str = option("", "The static pathway's device; empty for `device`.")
    motion_filters: str = option("", "Likewise for the motion filters.")
    motion_estimator: str = option("", "Likewise for the motion estimator.")
    face: str = option("", "Likewise for the face pathway.")

    @field_validator("*")
    @classmethod
    def _known_device(cls, name: str) -> str:
        return _device_name(name, "")


class CameraSettings(Settings):
    """The camera, where no calibration says better."""

    field_of_view: float = number(
        60.0, (1, 179), "Degrees across the image; used without calibration."
    )
    rotation: int = number(
        0,
        (0, 270),
        "Degrees to turn the image clockwise to make it upright: 0, 90, 180 or 270. "
        "A 360° camera has `panorama.mount` instead.",
    )
    mask: FilePath = option(
        "", "An image laid out like the input: black on the robot or a caption, white elsewhere."
    )
    rectified: bool | Literal["auto"] = option(
        "auto",
        "Whether the images are already undistorted: `true`, `false`, or `auto`, "
        "which goes by `rect` in the image topic's own name.",
    )

    @field_validator("rectified", mode="before")
    @classmethod
    def _true_false_or_auto(cls, value: Any) -> bool | str:
        choices: dict[str, bool | str] = {"true": True, "false": False, "auto": "auto"}
        if str(value).lower() not in choices:
            raise ValueError("should be true, false or auto")
        return choices[str(value).lower()]

    @field_validator("rotation")
    @classmethod
    def _quarter_turns(cls, degrees: int) -> int:
        if degrees % 90:
            raise ValueError("should be 0, 90, 180 or 270")
        return degrees


class WeightSettings(Settings):
    """How much each pathway counts in the fusion, beside the model's own weights."""

    static: float = number(1.0, (0, 10), "The weight of what stands out.")
    dynamic: float = number(1.0, (0, 10), "The weight of motion.")
    face: float = number(1.0, (0, 10), "The weight of faces and people.")


class RateSettings(Settings):
    """How often each pathway runs. See [the schedule](schedule.md)."""

    static: float | Literal["auto"] = option(
        "auto",
        "The static pathway's most runs a second of stamp time; 0 for every frame. "
        "`auto` is 0 on a GPU, and otherwise the model's own rate.",
    )
    dynamic: float | Literal["auto"] = option("auto", "Likewise for the motion pathway.")
    face: float | Literal["auto"] = option("auto", "Likewise for the face pathway.")

    @field_validator("*", mode="before")
    @classmethod
    def _a_rate(cls, value: Any) -> float | str:
        if (text := str(value).lower()) == "auto":
            return text
        if (rate := _number(text)) == 0 or 0.01 <= rate <= 1000:
            return rate
        raise ValueError("should be auto, 0, or from 0.01 to 1000")


class GazeSettings(Settings):
    """The gaze target."""

    distance: float = number(
        2.0, (0.05, 1000), "Metres along the ray at which things of unknown range are placed."
    )
    use_depth: bool = option(False, "Take ranges from the `depth` image.")
    face_size: float = number(
        0.18, (0, 10), "Metres: the root of a face box's area, which gives its range. 0 gives none."
    )
    min_dwell: float = number(0.7, (0, 600), "Seconds that a target is kept, unless interrupted.")
    max_dwell: float = number(
        2.0,
        (0.1, 3600),
        "Seconds after which a target gives way to a rival; never before `min_dwell`.",
    )
    hysteresis: float = number(0.5, (0, 10), "The share by which a rival must beat the target.")
    inhibition: float = number(
        5.0, (0, 600), "Seconds in which inhibition of return decays to 37%; 0 for none."
    )
    habituation: float = number(
        15.0,
        (0, 3600),
        "Seconds of looking in which an unchanging thing fades to 37%; 0 for never.",
    )


class RegionSettings(Settings):
    """The peaks that are reported."""

    max_count: int = number(5, (1, 100), "The most regions in a frame.")
    min_contrast: float = number(
        0.1, (0.001, 1), "How far a peak must rise above the map's median."
    )

    @property
    def candidates(self) -> int:
        """How many peaks are found. The gaze needs a choice, however few are reported."""
        return max(self.max_count, 8)


class RetinaSettings(Settings):
    """The retina's optional stages."""

    compression: bool = option(False, "Adapt to the local luminance.")
    magnocellular: bool = option(False, "Low-pass the dynamic pathway's input.")


class StaticSettings(Settings):
    """The thesis' static pathway."""

    orientations: int = number(6, (3, 12), "Gabor orientations.")
    bands: int = number(4, (2, 6), "Gabor octaves, from 1/4 cycle a pixel down.")


class MotionSettings(Settings):
    """The dynamic pathway."""

    fixed_camera: bool = option(False, "Do not compensate the camera's motion.")
    levels: int = number(3, (1, 5), "Pyramid levels; each doubles the fastest motion measured.")
    median_frames: int = number(
        5, (1, MAX_MEDIAN_FRAMES), "Frames in the thesis model's temporal median."
    )
    median_seconds: float = number(
        0.15, (0, 1), "Stamp time in the learned model's temporal median."
    )


class CascadeSettings(Settings):
    """The Viola-Jones detector."""

    frontal: FilePath = option("", "A frontal cascade file; empty for OpenCV's.")
    profile: FilePath = option("", "A profile cascade file; empty for OpenCV's.")
    size: int = number(0, (0, 4096), "Long side of the image searched. 0 is the working size.")
    interval: int = number(0, (0, 100), "Search every Nth frame. 0 is every frame.")


class FaceSettings(Settings):
    """The face pathway."""

    detector: Literal["yunet", "builtin", "viola_jones"] = option(
        "yunet", "The face detector. `builtin` needs no download, and stands in for YuNet."
    )
    model: FilePath = option("", "YuNet's ONNX file; empty to download it once.")
    min_score: float = number(0.7, (0.1, 1), "The least score of a face from either network.")
    cascade: CascadeSettings = CascadeSettings()


class PeopleSettings(Settings):
    """The people whom the learned model finds."""

    min_score: float = number(
        0.75, (0.1, 1), "The least score of a new person. One who was just seen needs less."
    )


class NetworkSettings(Settings):
    """The learned model's static pathway."""

    weights: FilePath = option(
        "", "A file from `saliency train`, or SalGAN's; empty for the shipped network."
    )


class MountSettings(Settings):
    """How a 360° camera is turned from level: right, then up, then clockwise."""

    yaw: float = number(0.0, (-360, 360), "Degrees that it faces to the right.")
    pitch: float = number(0.0, (-360, 360), "Degrees that it faces up.")
    roll: float = number(0.0, (-360, 360), "Degrees clockwise; 180 is upside down.")


class CoverageSettings(Settings):
    """The part of the sphere that an equirectangular picture shows."""

    width: float = number(360.0, (1, 360), "Degrees across the picture.")
    height: float = number(
        0.0,
        (0, 360),
        "Degrees down it, with any black bars. 0 takes its pixels to be square, up to 180.",
    )
    yaw: float = number(0.0, (-360, 360), "Degrees that its centre is to the right.")
    pitch: float = number(0.0, (-90, 90), "Degrees that its centre is above the horizon.")


class PanoramaSettings(Settings):
    """360° cameras."""

    preset: Literal["realtime", "quality", "paper2017", "paper2018"] = option(
        "realtime", "How SalGAN360 views the sphere."
    )
    step: int = number(0, (0, 90), "Degrees between cubes, from 5; 0 for the preset's own views.")
    equator_prior: bool = option(True, "Favour the horizon in the static pathway.")
    mask: FilePath = option(
        "", "An image laid out like the input: black on the robot, white elsewhere."
    )
    min_elevation: float = number(-90.0, (-90, 60), "Ignore everything below so many degrees.")
    stereo: Literal["auto", "mono", "top_bottom", "side_by_side"] = option(
        "auto",
        "How two eyes share an equirectangular image; the first is used. `auto` takes "
        "a square image for `top_bottom`.",
    )
    coverage: CoverageSettings = CoverageSettings()
    mount: MountSettings = MountSettings()

    @field_validator("step")
    @classmethod
    def _bounded_work(cls, step: int) -> int:
        if 0 < step < 5:
            raise ValueError("should be 0, or from 5 to 90")
        return step


class LensSettings(Settings):
    """One lens of a dual-fisheye image."""

    x: float = number(0.25, (0, 1), "Its centre, as a share of the image's width.")
    y: float = number(
        0.0,
        (0, 1),
        "Its centre, as a share of the image's height. 0 is the middle, or in a "
        "16:9 image the middle of the 2:1 part at the top.",
    )
    radius: float = number(0.25, (0.05, 1), "Its circle's radius, as a share of the image's width.")
    field_of_view: float = number(195.0, (180, 270), "Degrees across the circle.")
    rotation: float = number(0.0, (-360, 360), "Degrees by which its picture is turned clockwise.")
    yaw: float = number(0.0, (-20, 20), "Degrees that its axis is off to the right.")
    pitch: float = number(0.0, (-20, 20), "Degrees that its axis is off upwards.")


class FisheyeSettings(Settings):
    """A dual-fisheye camera."""

    front: LensSettings = LensSettings()
    back: LensSettings = LensSettings(x=0.75)


class Config(Settings):
    """Everything that decides what the pipeline computes. Instances do not change."""

    model: Literal["learned", "thesis"] = option(
        "learned",
        "`learned`: a network and a fitted fusion. `thesis`: Gabor filters and the "
        "published fusion.",
    )
    projection: Literal["pinhole", "equirectangular", "dual_fisheye"] = option(
        "pinhole", "The kind of camera."
    )
    device: str = option("auto", "`auto`, `cpu` or `cuda:N`.")
    devices: DeviceSettings = DeviceSettings()
    threads: int = number(0, (0, 256), "CPU threads; 0 for one a core.")
    pathways: tuple[PathwayName, ...] = option(
        PATHWAYS, "The pathways that run: any of these three, and your own."
    )
    fusion: Literal[
        "auto",
        "learned",
        "max_skewness",
        "information",
        "motion_priority",
        "threshold_mask",
        "key_memory",
        "dynamic_weight",
    ] = option("auto", "The fusion rule; `auto` is the model's own.")
    working_size: int = number(640, (64, 2048), "The map's long side, in pixels.")
    center_bias: bool = option(False, "Favour the image's centre, as people watching a screen do.")
    frame_id: str = option("", "The outputs' frame; empty for the image's.")
    frame_axes: Literal["optical", "body"] = option(
        "optical", "That frame's axes. `optical`: z forward, x right. `body`: x forward, z up."
    )
    fixed_frame: str = option(
        "",
        "A TF frame, such as `odom`, in which attention remembers things; empty to "
        "follow the camera's turning by sight.",
    )
    ros4hri: bool = option(False, "Also publish people as REP 155 has them, under `/humans`.")
    interest: tuple[str, ...] = option(
        (), "A weight for classes of `detections`, such as `cup=3` or `tv=0`. Others have 1."
    )
    ignore: tuple[str, ...] = option(
        (), "Balls that draw no attention, such as `map 1.0 2.0 1.5 0.6`: frame, x, y, z, radius."
    )
    camera: CameraSettings = CameraSettings()
    weights: WeightSettings = WeightSettings()
    rates: RateSettings = RateSettings()
    gaze: GazeSettings = GazeSettings()
    regions: RegionSettings = RegionSettings()
    retina: RetinaSettings = RetinaSettings()
    static: StaticSettings = StaticSettings()
    motion: MotionSettings = MotionSettings()
    faces: FaceSettings = FaceSettings()
    people: PeopleSettings = PeopleSettings()
    network: NetworkSettings = NetworkSettings()
    panorama: PanoramaSettings = PanoramaSettings()
    fisheye: FisheyeSettings = FisheyeSettings()

    @classmethod
    def load(
        cls, path: str | os.PathLike[str] | None = None, overrides: Mapping[str, Any] | None = None
    ) -> "Config":
        """The defaults, then a YAML or ROS parameters file, then `overrides` by dotted name."""
        return cls.from_sources(path, overrides)

    @property
    def interests(self) -> Mapping[str, float]:
        """`interest`, by class."""
        return _interests(self.interest)

    @property
    def balls(self) -> tuple[Ball, ...]:
        """`ignore`, parsed."""
        return _balls(self.ignore)

    @field_validator("interest", "ignore", mode="before")
    @classmethod
    def _entries(cls, entries: Any, info: ValidationInfo) -> Any:
        if isinstance(entries, Mapping):
            entries = [f"{label}={weight}" for label, weight in entries.items()]
        elif isinstance(entries, str):
            entries = entries.split("," if info.field_name == "interest" else ";")
        if not isinstance(entries, list | tuple):
            return entries or ()
        if len(entries) > _MOST_ENTRIES:
            raise ValueError(f"should have at most {_MOST_ENTRIES} entries")
        entries = tuple(str(entry).strip() for entry in entries if str(entry).strip())
        (_interests if info.field_name == "interest" else _balls)(entries)
        return entries

    @field_validator("device")
    @classmethod
    def _known_device(cls, name: str) -> str:
        return _device_name(name, "auto")

    @field_validator("pathways", mode="before")
    @classmethod
    def _split_names(cls, names: Any) -> Any:
        return names.replace(",", " ").split() if isinstance(names, str) else names

    @field_validator("pathways")
    @classmethod
    def _in_model_order(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if not names:
            raise ValueError(f"should name at least one of {', '.join(PATHWAYS)}")
        return tuple(name for name in dict.fromkeys([*PATHWAYS, *names]) if name in names)


LIVE = (
    "weights.",
    "gaze.",
    "camera.field_of_view",
    "frame_id",
    "frame_axes",
    "fixed_frame",
    "interest",
    "ignore",
)
"""The settings that a running pipeline takes without a pause."""


def needing_a_reload(old: Settings, new: Settings) -> list[str]:
    """The names of the settings that differ and are not `LIVE`."""
    before = old.values()
    return [
        name
        for name, value in new.values().items()
        if value != before[name] and not name.startswith(LIVE)
    ]
