"""Reads and writes pictures and video, with their metadata."""
