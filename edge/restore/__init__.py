"""Restoring blurred plates by nonparametric belief propagation: pure numerical code.

After Rajaram, Das Gupta, Petrovic and Huang, "Learning-Based Nonparametric Image
Super-Resolution" (2006). Equation and section numbers in this package are theirs.
"""
