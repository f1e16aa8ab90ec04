"""Fetches YuNet once."""

import hashlib
import os
import threading
import time
from pathlib import Path

from saliency_ros import cache_folders
from saliency_ros.errors import ModelError

FILE_NAME = "face_detection_yunet_2023mar.onnx"
SHA256 = "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4"
_MAX_BYTES = 1 << 20
_SECONDS_BETWEEN_TRIES = 60.0


def cache_path() -> Path:
    """Where the file is kept, and where a user may put a copy."""
    return cache_folders.user_folder() / FILE_NAME


def kept_yunet() -> Path | None:
    """The checked file, if it is on this machine."""
    copies = cache_folders.copies(FILE_NAME, [cache_folders.user_folder()])
    return next((path for path, content in copies if _is_genuine(content)), None)


def cached_yunet() -> Path:
    """The checked file, downloaded if need be, for as long as data keeps coming.

    Raises:
        ModelError: If it cannot be had.
    """
    if path := kept_yunet():
        return path
    try:
        content = _download()
        if not _is_genuine(content):
            raise ModelError("it has the wrong SHA-256")
        if not (folder := cache_folders.writable([cache_folders.user_folder()])):
            raise PermissionError(f"{cache_path().parent} cannot be written")
        cache_folders.store(folder / FILE_NAME, content)
    except Exception as error:  # The hub's client lets through those of its own HTTP library.
        reason = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise ModelError(f"YuNet could not be downloaded ({reason})") from error
    return folder / FILE_NAME


class BackgroundDownload:
    """Fetches YuNet for a process that must not wait, and tries until it has it.

    Attributes:
        allowed: Whether this process is such a one.
        state: Why YuNet is not here yet.
    """

    def __init__(self) -> None:
        self.allowed = self._arrived = False
        self.state = "YuNet has not been downloaded yet"
        self._thread: threading.Thread | None = None

    def start(self) -> None:
        """Begins, unless it is under way."""
        if not (self._thread and self._thread.is_alive()):
            self._thread = threading.Thread(target=self._fetch, name="yunet", daemon=True)
            self._thread.start()

    def has_just_arrived(self) -> bool:
        """True once, when the models are worth loading again."""
        if arrived := self._arrived:
            self._arrived = False
        return arrived

    def _fetch(self) -> None:
        while True:
            try:
                cached_yunet()
                break
            except ModelError as error:
                self.state = str(error)
                if isinstance(error.__cause__, PermissionError):
                    return  # It came, but there is nowhere to keep it.
                time.sleep(_SECONDS_BETWEEN_TRIES)
        self._arrived = True


background_download = BackgroundDownload()


def _is_genuine(content: bytes) -> bool:
    return hashlib.sha256(content).hexdigest() == SHA256


def _download() -> bytes:
    # `hf_hub_download` refuses a mirror that redirects to another host, or that serves plain files.
    from huggingface_hub import constants, get_session, hf_hub_url

    endpoint = (os.environ.get("HF_ENDPOINT") or constants.ENDPOINT).rstrip("/")
    url = hf_hub_url("opencv/face_detection_yunet", FILE_NAME, endpoint=endpoint)
    silence = constants.HF_HUB_DOWNLOAD_TIMEOUT
    with get_session().stream("GET", url, follow_redirects=True, timeout=silence) as response:
        return next(response.raise_for_status().iter_bytes(_MAX_BYTES), b"")
