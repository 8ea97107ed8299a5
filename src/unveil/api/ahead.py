"""Runs an iterator in a thread of its own, a bounded way ahead of its reader."""

import threading
from collections import deque
from collections.abc import Iterable, Iterator


class Ahead[T](Iterator[T]):
    """The same items and the same exception, with at most `depth` of them waiting.

    When that many wait, the thread pauses or, with `drop`, discards the oldest.
    """

    def __init__(self, items: Iterable[T], depth: int, drop: bool = False) -> None:
        self.dropped = 0
        self._depth, self._drop = depth, drop
        self._waiting: deque[T] = deque()
        self._change = threading.Condition()
        self._ending: BaseException | None = None
        # A daemon, because nothing can interrupt a feed that has stalled.
        self._thread = threading.Thread(target=self._fill, args=(items,), daemon=True)
        self._thread.start()

    def __next__(self) -> T:
        with self._change:
            self._change.wait_for(lambda: self._waiting or self._ending is not None)
            if not self._waiting:
                ending, self._ending = self._ending, StopIteration()
                assert ending is not None
                raise ending
            self._change.notify_all()
            return self._waiting.popleft()

    def close(self, patience: float | None = None) -> None:
        """Stop, and wait up to `patience` seconds for the item that is being made."""
        with self._change:
            self._waiting.clear()
            self._end(StopIteration())
        self._thread.join(patience)

    def _fill(self, items: Iterable[T]) -> None:
        try:
            for item in items:
                with self._change:
                    if self._drop and len(self._waiting) == self._depth:
                        self._waiting.popleft()
                        self.dropped += 1
                    self._change.wait_for(lambda: len(self._waiting) < self._depth)
                    if self._ending is not None:
                        return
                    self._waiting.append(item)
                    self._change.notify_all()
        except BaseException as error:
            self._end(error)
        else:
            self._end(StopIteration())

    def _end(self, ending: BaseException) -> None:
        with self._change:
            if self._ending is None:
                self._ending = ending
            self._change.notify_all()
