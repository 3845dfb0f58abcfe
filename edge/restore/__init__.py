"""Restoring blurred plates: pure numerical code.

Equation and section numbers are those of Rajaram et al., except in the modules that name Wang et
al. docs/restoration.md and docs/multiframe.md cite the two papers.
"""
