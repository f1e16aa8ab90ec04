"""The pathways and their fusion, on their devices, for frames of one size."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from saliency_ros.cameras.camera import Camera
from saliency_ros.cameras.resize import cells
from saliency_ros.compute.device import Device, Task, Work
from saliency_ros.compute.select import Placement
from saliency_ros.compute.site import Choice, Site
from saliency_ros.config import Config
from saliency_ros.frame import Frame
from saliency_ros.fusion.fuser import Fused, Fuser
from saliency_ros.pacing.timetable import Pace
from saliency_ros.pathways.pathway import Finding, Findings, Pathway, Run, Stage
from saliency_ros.schedule.rates import Pacing


class Layout:
    """Owns every buffer that a frame passes through. Where it can be, a frame is one task.

    Call `load`, `start`, `wait` and then `fuse` for each frame. The next may be loaded before this
    one is waited for, and a stage that runs ahead then starts on it.

    Args:
        elsewhere: Pathways that run in other processes, and have only to be fused. None if the
            fusion is elsewhere itself.
        paces: Of the pathways that do not run on every frame.
    """

    def __init__(
        self,
        placement: Placement,
        config: Config,
        camera: Camera,
        pathways: Mapping[str, Pathway],
        elsewhere: Mapping[str, type[Pathway]] | None,
        paces: dict[str, Pace],
    ) -> None:
        self._placement, self._config, self._camera = placement, config, camera
        self._pacing = Pacing(camera, paces) if paces else None
        self._sites: dict[Device, Site] = {}
        self._lagging: dict[Device, Site] = {}
        """For pathways that lag, with a picture that the next frame leaves alone."""
        self._ahead: list[Site] = []
        self._waiting: set[Site] = set()  # For a stage ahead, and so started last.
        self._outlasting: set[Site] = set()  # At work on a run that ends in the next frame.
        self._runs: dict[str, tuple[Site, Run, NDArray[np.float32] | None]] = {}
        self._image: NDArray[np.uint8] = np.zeros((0, 0, 3), np.uint8)
        self._broken, self.elsewhere = False, tuple(elsewhere or ())
        device, self._fuser = placement.fusion, None
        if elsewhere is not None:
            kinds = {name: type(each) for name, each in pathways.items()} | dict(elsewhere)
            with device.active():
                self._fuser = Fuser(device, config, camera, kinds)
        for pathway in pathways.values():
            self._add(pathway)
        one_task = list(self._sites) == [device] and not paces
        if self._fuser and one_task and not self._fuser.needs_the_host:
            self._sites[device].closing["fusion"] = [self._fuser.work]
        elif self._fuser:
            with device.active():
                self._fuser.prepare()
        for site in (*self._sites.values(), *self._lagging.values()):
            site.prepare(apart=bool(paces))
        for site in self._ahead:
            site.prepare()

    @property
    def work(self) -> dict[str, Work]:
        """What runs side by side, by name."""
        return {name: work for _, run, _ in self._runs.values() for name, work in run.work.items()}

    def load(self, frame: Frame) -> None:
        """Does for a frame all that need not wait for the last one."""
        with self._afresh_on_failure():
            if self._sites:
                self._image = frame.camera.fit(frame.image)
            for site in self._ahead:
                site.start(self._image)

    def run_pathways(self, frame: Frame) -> dict[str, Finding]:
        """`start`, then `wait`."""
        self.start(frame, idle=True)
        return self.wait()

    def start(self, frame: Frame, idle: bool = False) -> None:
        """Starts the pathways on the frame that was loaded last. An `idle` caller takes a share."""
        if self._broken:  # Their histories may be half updated.
            frame, self._broken = frame._replace(interval=None), False
        with self._afresh_on_failure():
            if self._pacing and self._sites:
                frame = self._pacing.plan(frame, self._image)
            self._frame = frame
            if self._fuser:
                self._fuser.begin(frame)
            self._outlasting = {s for s in self._lagging.values() if self._start_lagging(s, frame)}
            helps = idle and len(self._sites) == 1 and not frame.camera.spherical
            for site in sorted(self._sites.values(), key=self._waiting.__contains__):
                self._start(site, frame, helps)

    def wait(self) -> dict[str, Finding]:
        """Does the host's share of the pathways' work, and waits for the devices'."""
        frame = self._frame
        with self._afresh_on_failure():
            tables = {name: run.on_host(frame) for name, (_, run, _) in self._runs.items()}
            for site in (*self._sites.values(), *self._lagging.values()):
                if site not in self._outlasting:
                    site.wait()
            findings = {}
            for name, (_, run, values) in self._runs.items():
                found = tables[name] | run.report(frame)
                found |= run.afterwards(frame, found)
                finding = Finding(values, found, [found], run.droop, frame.camera.spherical)
                findings[name] = finding
                beat = run.beat or name
                if self._pacing and frame.duty(beat).runs and run.is_unsure(frame):
                    self._pacing.timetable.hurry(beat)
                if self._pacing and values is not None:
                    finding.map, finding.repeated = self._pacing.map_of(name, frame, values)
            return findings

    def fuse(self, frame: Frame, findings: Findings) -> Fused:
        """Only if it was made with `elsewhere`."""
        assert self._fuser
        with self._afresh_on_failure():
            return self._fuser(frame, findings)

    def settle(self) -> None:
        """Waits for whatever was started, to make the buffers safe to use again or to free."""
        with ExitStack() as running:
            for site in self._all_sites:
                running.callback(site.wait)

    def alone(self) -> dict[str, Task]:
        """Each piece of work as a task of its own, to be timed. That disturbs the histories."""
        self.settle()
        works = [(s.device, s.branches) for s in self._all_sites]
        works += [(site.device, run.parts()) for site, run, _ in self._runs.values()]
        works += [(self._placement.fusion, {"fusion": self._fuser.work})] if self._fuser else []
        tasks: dict[str, Task] = {}
        for device, named in works:
            with device.active():
                tasks |= {name: device.task([work]) for name, work in named.items()}
        return tasks

    @property
    def _all_sites(self) -> tuple[Site, ...]:
        return *self._lagging.values(), *self._sites.values(), *self._ahead

    def _start(self, site: Site, frame: Frame, helps: bool = False) -> None:
        runs = self._runs_on(site)
        for run in runs.values():
            run.begin(frame)
        site.start(self._image, _chosen(frame, runs) if self._pacing else None, helps)

    def _start_lagging(self, site: Site, frame: Frame) -> bool:
        """Returns whether it has begun a run that ends in the next frame."""
        duties = [frame.duty(run.beat or name) for name, run in self._runs_on(site).items()]
        if starting := [duty for duty in duties if duty.starts]:
            site.wait()
            self._start(site, frame)
        return any(not duty.runs for duty in starting)

    def _runs_on(self, site: Site) -> dict[str, Run]:
        return {name: run for name, (its, run, _) in self._runs.items() if its is site}

    def _add(self, pathway: Pathway) -> None:
        name, camera, fuser = pathway.name, self._camera, self._fuser
        device, *others = (self._placement.stages[stage] for stage in pathway.stages or [name])
        ahead = [self._site_on(other) for other in others if other is not device]
        site = self._sites[device] = self._sites.get(device) or self._site_on(device)
        beside_fusion = fuser is not None and device is self._placement.fusion and not self._pacing
        paced = self._pacing.paces if self._pacing else {}
        picture, offers = site.picture, site.offers
        if name in paced and paced[name].lags:
            site = self._lagging[device] = self._lagging.get(device) or self._site_on(device)
            site.offers = offers
        with device.active():
            out = sent = None
            if pathway.has_map and fuser and beside_fusion:
                out = fuser.lend_map(name)
            elif pathway.has_map:
                sent = device.mirror(cells(camera.map_shape, 2))
                out = sent.device
            lay_out = pathway.lay_out_on_sphere if camera.spherical else pathway.lay_out
            run = lay_out(
                Stage(self._config, camera, site, out, picture, next(iter(ahead), None), paced)
            )
        site.branches |= run.work
        site.substitutes |= {_between(name): run.between} if run.between else {}
        site.closing[name] = [*run.closing, *([sent.download] if sent else [])]
        if run.boxes is not None and fuser and beside_fusion:
            fuser.borrow_boxes(name, run.boxes)
        self._runs[name] = site, run, sent.host if sent else None
        ahead = [each for each in ahead if each.branches]
        self._ahead += ahead
        self._waiting |= {site} if ahead else set()

    def _site_on(self, device: Device) -> Site:
        with device.active():
            return Site(device, self._camera.picture(device))

    @contextmanager
    def _afresh_on_failure(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self._broken = True
            self.settle()
            raise


def _between(name: str) -> str:
    return f"{name}, between runs"


def _chosen(frame: Frame, runs: Mapping[str, Run]) -> Choice:
    chosen = Choice([], [])
    for name, run in runs.items():
        duty = frame.duty(run.beat or name)
        if duty.starts:
            chosen.work.extend(compress(run.zones, duty.due) if run.zones else run.work)
            chosen.closing.append(name)
        elif duty.awake and run.between:
            chosen.work.append(_between(name))
    return chosen
