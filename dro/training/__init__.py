"""Stacked networks, the one training loop, and the reference models."""
