"""The errors that users can put right. Each message is one line: the cause, then the remedy."""


class UnveilError(Exception):
    """A file, a model or the installation is at fault."""


class UsageError(UnveilError, ValueError):
    """The settings are wrong, so no work was started."""


class Cancelled(Exception):
    """The caller asked for the job to stop."""


_EXTRAS = {
    "train": ("torch", "onnx"),
    "web": ("fastapi", "starlette", "uvicorn"),
    "cluster": ("dask", "distributed"),
}


def explain(error: BaseException) -> str:
    """One line for a user about any error."""
    if isinstance(error, UnveilError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        place = f"{error.filename2 or error.filename}: " if error.filename else ""
        return f"{place}{error.strerror}; check the path, its permissions and the free space."
    if isinstance(error, MemoryError):
        return "There is not enough memory; try a smaller --tile or fewer --threads."
    if isinstance(error, ModuleNotFoundError):
        for extra, modules in _EXTRAS.items():
            if (module := str(error.name).partition(".")[0]) in modules:
                return f"This needs {module}; install it with: pip install 'unveil[{extra}]'"
    return " ".join(f"{type(error).__name__}: {error}".split())
