"""Times unveil and its peers in turns. Run `python -m benchmarks --help`."""
