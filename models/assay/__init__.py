"""Fuzzy grading of lab tables (Devillez, 2004; Ordóñez et al., 2012)."""
