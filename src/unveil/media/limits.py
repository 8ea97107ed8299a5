"""How large a picture may be, and what users are told when a file cannot be read."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from unveil.errors import UnveilError

MAX_SIDE = 1_000_000
MAX_PIXELS = 100 * 10**9
MAX_WHOLE_PIXELS = 16384**2
"""For a frame whose codec cannot work on a few rows at a time."""
MAX_FRAMES = 65535


def check_size(path: Path, height: int, width: int, frames: int = 1, whole: bool = False) -> None:
    """Refuse a picture past the limits. `whole` says that a frame must fit in memory."""
    pixels = MAX_WHOLE_PIXELS if whole else MAX_PIXELS
    if min(height, width, frames) < 1:
        raise ValueError("it has no pixels")
    if max(height, width) > MAX_SIDE or height * width > pixels:
        raise UnveilError(
            f"{path} claims {width}×{height} pixels, past this kind of file's limit of "
            f"{pixels // 10**6:,} megapixels and {MAX_SIDE:,} a side; cut it into parts"
        )
    if frames > MAX_FRAMES:
        raise UnveilError(f"{path} has more than {MAX_FRAMES:,} frames; cut it into parts")


def check_enough(present: int, needed: float) -> None:
    """Catch a file that is cut off or whose header lies, before anything is allocated for it."""
    if present < needed:
        raise ValueError("it holds less than its header claims")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn whatever a parser or a decoder raises into one line about the file."""
    try:
        yield
    except UnveilError:
        raise
    except FileNotFoundError:
        raise UnveilError(f"{path} does not exist; check its name and folder") from None
    except MemoryError:
        raise UnveilError(f"{path} does not fit in memory; cut it into parts") from None
    except Exception as error:
        if isinstance(error, OSError) and error.errno:
            raise UnveilError(f"cannot read {path}: {error.strerror}; check the file") from error
        raise UnveilError(
            f"{path} is cut off or damaged ({one_line(error)}); copy or export it again"
        ) from error


def one_line(error: Exception) -> str:
    """A library's last word on what went wrong."""
    return str(error).strip().rpartition("\n")[2].strip() or type(error).__name__
