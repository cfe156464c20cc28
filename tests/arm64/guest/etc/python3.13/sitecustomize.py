"""Gives QEMU's GPIO chip the label of a Pi 5's, since a station drives no other chip."""

from contextlib import suppress
from dataclasses import replace

with suppress(ImportError):  # pip's own environments have no gpiod
    from gpiod import Chip

    true_info = Chip.get_info
    Chip.get_info = lambda chip: replace(true_info(chip), label="pinctrl-rp1")
