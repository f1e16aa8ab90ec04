"""Builds the package, with pip or with colcon."""

from pathlib import Path
from xml.etree import ElementTree

from setuptools import find_packages, setup

NAME = "saliency_ros"
manifest = ElementTree.parse(Path(__file__).with_name("package.xml"))
# numba-cuda 0.30 calls a function that NumPy 2.5 removed.
NUMPY_FOR_CUDA = "numpy<2.5"


def gpu(cuda: int) -> list[str]:
    """CuPy and numba-cuda, with the parts of that CUDA version that they load."""
    toolkit = f"cuda-toolkit[cccl,cublas,cudart,cufft,nvrtc]=={cuda}.*"
    return [f"cupy-cuda{cuda}x>=14", f"numba-cuda[cu{cuda}]>=0.30", toolkit, NUMPY_FOR_CUDA]


def files(folder: str, pattern: str) -> tuple[str, list[str]]:
    """A `data_files` entry that installs to the package's share folder."""
    return f"share/{NAME}/{folder}", sorted(map(str, Path(folder).glob(pattern)))


setup(
    name=NAME,
    version=manifest.findtext("version"),
    description=manifest.findtext("description"),
    license=manifest.findtext("license"),
    python_requires=">=3.10",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={
        NAME: [
            "py.typed",
            "compute/gpu/*.cu",
            "media/writers/*.html",
            "photographs/*",
            "networks/*.onnx",
            "nodes/inputs/*.xml",
            "nodes/web/page/*",
            "training/recipes/*.yaml",
        ]
    },
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        files("launch", "*.launch.py"),
        files("config", "*"),
    ],
    install_requires=[
        "aiohttp>=3.9",
        "av>=14.1",
        "huggingface-hub>=1.0",
        "lz4>=4",
        "mcap>=1.2",
        "ml-dtypes<0.7",  # ONNX imports it, and 0.7 takes 0.45 s over that where 0.6 takes 0.004.
        "numba>=0.60",
        "numpy>=1.26",
        "onnx>=1.16",
        "onnxruntime>=1.18",
        "opencv-contrib-python-headless>=4.8",
        "pillow>=11.3",
        "pillow-heif>=1.1",
        "pydantic>=2.7",
        "pyyaml>=5.4",
        "rosbags>=0.11.9",
        "tqdm>=4.60",
        "urdfdom-py>=1.2",
        "zstandard>=0.19",
        # Numba imports these two if it finds them, and fails on the versions that Ubuntu has.
        "coverage>=7.6.1",
        "scipy>=1.13",
    ],
    extras_require={
        "gpu": gpu(13),
        "gpu-cuda12": gpu(12),
        "fleet": ["ray>=2.61"],
        # PyTorch brings a newer setuptools than Ubuntu's, and colcon needs one below 80.
        "train": ["torch>=2.9", "timm>=1.0.15", "transformers>=5", "onnxscript", "setuptools<80"],
        # A community build of ROS 2 Kilted, for machines that have no distribution.
        "ros": [
            "ros-rclpy[fastrtps]",
            "ros-sensor-msgs",
            "ros-geometry-msgs",
            "ros-diagnostic-msgs",
            "ros-nav-msgs",
            "ros-rosgraph-msgs",
            "ros-std-srvs",
            "ros-trajectory-msgs",
            "ros-visualization-msgs",
        ],
        "test": [
            "pytest",
            "pytest-xdist>=3.2",
            "hypothesis",
            "mcap-ros2-support",
            "playwright",
            "scikit-image",
            "setuptools",
        ],
        "dev": [
            "ruff",
            "mypy",
            "import-linter>=2.18",
            "types-PyYAML",
            "numba-cuda[cu13]",
            NUMPY_FOR_CUDA,
            "torch>=2.9",
            "py360convert",
        ],
    },
    entry_points={
        "console_scripts": [
            f"saliency = {NAME}.cli.main:main",
            f"saliency_node = {NAME}.nodes.saliency:main",
            f"saliency360_node = {NAME}.nodes.saliency360:main",
            f"pathway_node = {NAME}.nodes.pathway:main",
            f"fusion_node = {NAME}.nodes.fusion:main",
            f"head_node = {NAME}.nodes.head:main",
            f"simulator_node = {NAME}.nodes.simulator:main",
            f"player_node = {NAME}.nodes.player:main",
            f"source_node = {NAME}.nodes.source:main",
            f"web_node = {NAME}.nodes.web.node:main",
        ]
    },
    zip_safe=False,
)
