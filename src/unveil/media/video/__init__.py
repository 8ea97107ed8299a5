"""Reads video as upright RGB frames, and writes it again with its other tracks."""
