"""Tests a station's wiring, broker, model and disk, and says what to fix."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import islice

import numpy as np

from edge.mqtt.session import Session
from edge.releases.release import NO_GUARDS
from edge.station.config import Config, ReplaySettings
from edge.station.inputs.live import hit_of
from edge.station.inputs.scanner import devices_of
from edge.station.lamps import Panel
from edge.station.updates.model_store import ModelStore
from hw.capture.recorder import Recorder
from hw.capture.triggers import level_above
from hw.errors import HardwareError
from hw.host import Host
from hw.settings import Converter, LevelTrigger
from models.documents import Floats, decode_document, encode_document, read_document, write_durably
from models.errors import InputError
from models.impact import reference
from models.impact.checks.noise import WEAK_CREST
from models.impact.checks.refusals import refusal_of
from models.impact.grader import Grader
from models.impact.hit import Hit

MIN_FREE_BYTES = 500 * 2**20
PATIENCE_S = 60


@dataclass(frozen=True)
class Outcome:
    good: bool
    text: str


def _decibels(shares: Floats) -> Floats:
    return 20 * np.log10(np.maximum(shares, 1e-9))


class SelfTest:
    """Holds the checks. Each yields its outcomes, or raises the one that stops it. `prompt` talks to the operator."""

    def __init__(self, config: Config, host: Host, prompt: Callable[[str], None]) -> None:
        self._config, self._host, self._prompt = config, host, prompt
        self._reference_path = config.state_dir / "reference.json"
        self._grader: Grader | None = None
        self._noise: Floats | None = None

    def disk(self) -> Iterator[Outcome]:
        with tempfile.TemporaryFile(dir=self._config.state_dir):
            free_bytes = shutil.disk_usage(self._config.state_dir).free
        enough = free_bytes >= MIN_FREE_BYTES
        yield Outcome(enough, f"{free_bytes >> 20} MiB free." + ("" if enough else " Free some, or fit a larger card."))

    def broker(self) -> Iterator[Outcome]:
        try:
            with Session(self._config.broker):
                yield Outcome(True, "Connected to {}:{}.".format(*self._config.broker.address))
        except InputError as error:
            raise InputError(
                f"{error} To set up a broker, or add this station, see docs/installer/set-up-a-broker.md."
            ) from error

    def model(self) -> Iterator[Outcome]:
        models = ModelStore(self._config.state_dir, self._config.model)
        self._grader = grader = next(models.usable(), None)
        if not grader:
            yield Outcome(
                not models.fault, str(models.fault or "None. The station will collect hits, and say ungraded.")
            )
            return
        yield Outcome(True, f"{grader.name}, for {', '.join(grader.model.labels)}.")
        if isinstance(hardware := self._config.hardware, Converter):
            if misfit := grader.misfit(hardware.channels, self._config.hammer_channel, hardware.window_ms / 1000):
                yield Outcome(False, f"It does not suit this station: {misfit}.")
            if not grader.model.recipe.is_guarded:
                yield Outcome(False, f"It {NO_GUARDS}")
            if grader.model.simulated and not self._host.simulated:
                yield Outcome(True, "It has seen no real block, so it will review the blocks that ring sound.")

    def scanner(self) -> Iterator[Outcome]:
        for device in devices_of(self._host, self._config.ids):
            device.open().close()
            yield Outcome(True, f"{device.path} opens.")

    def lamps(self) -> Iterator[Outcome]:
        with closing(Panel(self._host, self._config)) as panel:
            for name, pin in self._config.lamps.pins.items():
                if name != "pass":  # a PLC would believe it
                    panel.show({name})
                    yield Outcome(True, f"GPIO {pin} is high: {name} should be on now.")
                    self._host.sleep(0.7)

    def inputs(self) -> Iterator[Outcome]:
        """Listens to the rig at rest."""
        hardware = self._config.hardware
        if isinstance(hardware, ReplaySettings):
            yield from self._describe(list(islice(self._blows(), 1)))
            return
        with closing(Recorder(self._host, hardware)) as recorder:
            capture = recorder.listen(0.5)
        if not capture.samples.size:
            yield Outcome(True, "The converter is waiting for its trigger. Use --strike to see the channels.")
            return
        hit = hit_of(capture, self._config.hammer_channel, self._host.simulated)
        yield Outcome(True, f"{hit.sample_rate_hz:.0f} samples a second, usable to {hit.usable_band_hz:.0f} Hz.")
        if self._grader and (misfit := self._grader.band_misfit(hit.usable_band_hz)):
            yield Outcome(False, f"The model does not suit this converter: {misfit}.")
        self._noise = noise = hit.centred.std(axis=1)
        for channel, noise_db in enumerate(_decibels(noise)):
            problem = ""
            if hit.highs[channel] == hit.lows[channel]:
                problem = " It is stuck. Check its cable and its conditioner's power, or take it out of `inputs`."
            elif WEAK_CREST * noise[channel] > hardware.lightest_blow:
                problem = " That would bury a light blow. Check its shield and earth, and keep it from mains cables."
            yield Outcome(
                not problem,
                f"Channel {channel}, on input {hardware.inputs[channel]}: "
                f"offset {hit.offsets[channel]:+.4f}, noise {noise_db:.0f} dBFS.{problem}",
            )
        if isinstance(trigger := hardware.trigger, LevelTrigger):
            suited = level_above(float(noise[trigger.channel]))
            level = trigger.level or suited
            if level < 1.5 * hit.peaks[trigger.channel]:
                yield Outcome(
                    False, "Noise comes near the trigger's level. Cure it, or raise `hardware.trigger.level`."
                )
            elif level > suited and trigger.channel != self._config.hammer_channel:
                yield Outcome(True, f"Light blows may not reach {level:g}. Remove `hardware.trigger.level` if so.")

    def strike(self) -> Iterator[Outcome]:
        yield from self._describe(self._take_hits())

    def record_reference(self) -> Iterator[Outcome]:
        outcomes = list(self._describe(hits := self._take_hits()))
        yield from outcomes
        if all(outcome.good for outcome in outcomes):
            write_durably(self._reference_path, encode_document(reference.Reference.of(hits)))
            yield Outcome(True, f"Recorded in {self._reference_path}.")

    def compare_reference(self) -> Iterator[Outcome]:
        if not (path := self._reference_path).exists():
            raise InputError("No reference block has been recorded. Use --record-reference first.")
        recorded = decode_document(read_document(path), reference.Reference, reference.FORMAT, path)
        yield from self._describe(hits := self._take_hits())
        changes = recorded.compare(hits)
        yield from [Outcome(False, change) for change in changes] or [Outcome(True, "Every channel sounds as it did.")]

    def _take_hits(self) -> list[Hit]:
        self._prompt(f"Strike the block {self._config.hits_per_test} times.")
        return list(islice(self._blows(), self._config.hits_per_test))

    def _blows(self) -> Iterator[Hit]:
        hardware, hammer_channel = self._config.hardware, self._config.hammer_channel
        if isinstance(hardware, ReplaySettings):
            from models.files.manifest import read_manifest
            from models.files.recordings import Hints

            first = read_manifest(hardware.manifest, Hints(hammer_channel))[0]
            yield from (first.picking(self._grader.model.training.pick) if self._grader else first).hits()
            return
        with closing(Recorder(self._host, hardware)) as recorder:
            give_up_ns = self._host.now_ns() + PATIENCE_S * 1e9
            while self._host.now_ns() < give_up_ns:
                yield from (hit_of(capture, hammer_channel, self._host.simulated) for capture in recorder.poll())
        raise HardwareError(f"Too few blows came in {PATIENCE_S} s. Check the trigger's wiring, or lower its level.")

    def _describe(self, hits: list[Hit]) -> Iterator[Outcome]:
        for hit in hits:
            levels = " ".join(f"{level:.0f}" for level in _decibels(hit.peaks))
            if refusal := self._grader.check(hit) if self._grader else refusal_of(hit):
                yield Outcome(False, f"Peaks by channel, dBFS: {levels}. Refused as {refusal}.")
            elif self._noise is not None and (buried := hit.peaks < WEAK_CREST * self._noise).any():
                remedy = f"Channel {buried.argmax()} barely rises above its noise. Strike harder, or raise its gain."
                yield Outcome(False, f"Peaks by channel, dBFS: {levels}. {remedy}")
            else:
                yield Outcome(True, f"Peaks by channel, dBFS: {levels}.")


def run_check(check: Callable[[], Iterator[Outcome]]) -> Iterator[Outcome]:
    try:
        yield from check()
    except (InputError, HardwareError, OSError) as error:
        yield Outcome(False, str(error))
