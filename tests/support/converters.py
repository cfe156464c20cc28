"""Plays recorded hits into an emulated converter, and records them again through its real driver."""

from dataclasses import replace

import numpy as np

from edge.station.inputs.live import hit_of
from hw.capture.recorder import Recorder
from hw.mock.host import MockHost


def rerecorded(hits, settings, seed=0, spi_buffer_bytes=65536):
    """The hits as a Pi 5 with these settings takes them. A blow that does not trigger it is missing."""
    host = MockHost(settings.__struct_config__.tag, seed=seed)
    host.spidev.pi_5_timing, host.spidev.buffer_bytes = True, spi_buffer_bytes
    recorder, captures = Recorder(host, settings), []
    for hit in hits:
        # A file may end while the block still rings. It fades out, so that the end is not a second blow.
        fade = np.minimum(1, np.arange(hit.frames)[::-1] / (0.01 * hit.sample_rate_hz))
        start_ns = host.bench.strike(hit.centred * fade, hit.sample_rate_hz, (hit.onset / hit.sample_rate_hz,))
        while recorder.settled_ns < start_ns + (max(settings.window_ms, settings.hold_off_ms) + 30) * 1e6:
            captures += recorder.poll()
    recorder.close()
    # Only the converter is emulated here, so whether a hit is simulated is for its source to say.
    return [replace(hit_of(each, hits[0].hammer_channel, False), simulated=hits[0].simulated) for each in captures]
