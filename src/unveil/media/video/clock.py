"""Closes the jumps in a broadcast stream's timestamps, keeping its tracks in step."""

from fractions import Fraction

import av

from unveil.media.video.look import fraction

_LONGEST_GAP = 10  # seconds
_LONGEST_OVERLAP = Fraction(1, 4)


class Clock:
    """Recordings that were joined, or whose sender restarted, start counting again."""

    def __init__(self) -> None:
        self.jumped = False
        self._shift = Fraction(0)
        self._shifts: dict[int, Fraction] = {}
        self._ends: dict[int, Fraction] = {}

    def correct(self, packet: av.Packet) -> None:
        """Move the packet's times. Packets must come in the order of the file."""
        if packet.dts is None:
            return
        track, time, shift = packet.stream_index, packet.dts * packet.time_base, self._shift
        if packet.stream and packet.stream.type in ("video", "audio"):
            latest = max(self._ends.values(), default=time)
            earliest = self._ends.get(track, latest - _LONGEST_GAP) - _LONGEST_OVERLAP
            # Tracks reach a jump one after another, and must all be moved by the same amount.
            for shift in (self._shifts.get(track, self._shift), self._shift):
                if earliest < time + shift < latest + _LONGEST_GAP:
                    break
            else:
                shift = self._shift = latest - time
                self.jumped = True
            self._shifts[track] = shift
            self._ends[track] = time + shift + (packet.duration or 0) * packet.time_base
        ticks = round(shift / fraction(packet.time_base))
        packet.dts += ticks
        packet.pts = None if packet.pts is None else packet.pts + ticks
