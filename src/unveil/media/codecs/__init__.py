"""One module for each picture format, named as in `formats.FORMATS`.

`read(path) -> list[Frame]` looks at headers only, and gives frames as they are stored, not yet
upright. `write(file, frames, encoding)` takes frames that `fitting` has made fit the format.
"""
