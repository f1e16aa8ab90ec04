"""Fetches YuNet once."""

import hashlib
import os
import threading
import urllib.request
from concurrent import futures
from http.client import HTTPException
from pathlib import Path

from saliency_ros.errors import ModelError

FILE_NAME = "face_detection_yunet_2023mar.onnx"
SHA256 = "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4"
_DEADLINE_SECONDS = 5.0
_MAX_BYTES = 1 << 20


def cache_path() -> Path:
    """Where the file is kept."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser()
    return cache / "saliency_ros" / FILE_NAME


def cached_yunet() -> Path:
    """The checked file in the user's cache, downloading it if need be.

    Raises:
        ModelError: Within seconds, if it cannot be had.
    """
    path = cache_path()
    hub = (os.environ.get("HF_ENDPOINT") or "https://huggingface.co").rstrip("/")
    try:
        if path.is_file() and _is_genuine(path.read_bytes()):
            return path
        content = _fetch(f"{hub}/opencv/face_detection_yunet/resolve/main/{FILE_NAME}")
        if not _is_genuine(content):
            raise ModelError("the download of YuNet has the wrong SHA-256")
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(f".{os.getpid()}.part")
        partial.write_bytes(content)
        partial.replace(path)
    except (OSError, HTTPException, futures.TimeoutError, ValueError) as error:
        raise ModelError(f"YuNet could not be downloaded ({str(error) or 'timed out'})") from error
    return path


def _is_genuine(content: bytes) -> bool:
    return hashlib.sha256(content).hexdigest() == SHA256


def _fetch(url: str) -> bytes:
    # A socket's timeout covers neither a name look-up nor a server that trickles.
    answer: futures.Future[bytes] = futures.Future()

    def read() -> None:
        try:
            with urllib.request.urlopen(url, timeout=_DEADLINE_SECONDS) as response:
                answer.set_result(response.read(_MAX_BYTES))
        except Exception as error:
            answer.set_exception(error)

    threading.Thread(target=read, daemon=True).start()
    return answer.result(_DEADLINE_SECONDS)
