"""Emulated chips and pins, which the real drivers run on."""
