"""Trains the networks in models/."""
