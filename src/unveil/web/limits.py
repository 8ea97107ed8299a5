"""What the server takes on, so that its memory and disk stay bounded."""

from dataclasses import dataclass

from unveil.errors import UnveilError
from unveil.media.picture import Picture


class Refusal(UnveilError):
    """A request that is turned down with an HTTP status of its own."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Limits:
    upload_bytes: int = 200_000_000
    upload_pause: float = 30
    """Seconds of silence after which an upload loses its place."""
    pixels: int = 110_000_000
    result_pixels: int = 500_000_000
    side: int = 65_535
    queue: int = 8
    """Jobs that are being uploaded, waiting or running."""
    kept_jobs: int = 1000
    kept_bytes: int = 4_000_000_000

    def check_upload(self, name: str, size: int) -> None:
        if size > self.upload_bytes:
            most = f"{self.upload_bytes / 1e6:g} MB"
            raise Refusal(413, f"{name} is over {most}; use the unveil command for it.")

    def check_picture(self, name: str, picture: Picture, growth: float) -> None:
        """`growth` is how many times as many pixels the result will have."""
        # A map's further bands take as much room as further pictures do.
        pixels = sum(f.height * f.width * -(-f.channels // 4) for f in picture.frames)
        if pixels > self.pixels or max(picture.height, picture.width) > self.side:
            most = f"{self.pixels / 1e6:g} megapixels or {self.side:,} pixels a side"
            raise Refusal(413, f"{name} is over {most}; use the unveil command for it.")
        if pixels * growth > self.result_pixels:
            raise Refusal(
                413,
                f"{name} would grow to over {self.result_pixels / 1e6:g} megapixels; "
                "choose a smaller scale, or use the unveil command.",
            )
