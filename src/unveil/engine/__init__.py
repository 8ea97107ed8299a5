"""Runs models on pixels: back ends, tiles, and chains of tasks."""
