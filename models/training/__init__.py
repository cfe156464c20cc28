"""Fitting and judging impact models."""
