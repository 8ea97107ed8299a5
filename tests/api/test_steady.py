"""The smoothing, with stand-in models whose flicker is known."""

from types import SimpleNamespace

import numpy as np
import pytest

from unveil.api.steady import Steadier
from unveil.raster import Raster

SIDE = 64


class Jittery:
    """Darkens bright cells, by an amount that jumps about from one measurement to the next."""

    def __init__(self, jitter=0.01, **geometry):
        self.model = SimpleNamespace(
            geometry=SimpleNamespace(**{"overview": 0, "patches": 0} | geometry)
        )
        self.calls, self._jitter, self.measures = 0, jitter, bool(geometry)

    def measure(self, rgb, urgent=False):
        self.calls += 1
        state = self.ideal(rgb.array()) + np.float32(self._jitter * (-1) ** self.calls)
        return state if self.model.geometry.overview else state.mean((2, 3), keepdims=True)

    @staticmethod
    def ideal(pixels):
        shift = -0.4 * pixels.transpose(2, 0, 1) / np.float32(255)
        return np.concatenate([np.zeros_like(shift[:1]), shift])[None].astype(np.float32)


def scene(seed):
    blocks = np.random.default_rng(seed).integers(90, 220, (8, 8, 3), np.uint8)
    return blocks.repeat(SIDE // 8, 0).repeat(SIDE // 8, 1)


def restored(frame, state):
    pixels = frame.transpose(2, 0, 1) / 255
    return pixels + state[0, :1] * pixels + state[0, 1:]


def follow(runner, frames):
    steadier = Steadier()
    return np.array([steadier(0, runner, Raster.of(frame)) for frame in frames])


@pytest.mark.parametrize("speed", [0, 1, 3])
def test_flicker_is_damped_whether_or_not_the_camera_moves(speed):
    states = follow(Jittery(overview=256), [np.roll(scene(0), speed * n, 1) for n in range(40)])
    brightness = states[10:, 0, 1:].mean((1, 2, 3))
    assert abs(np.diff(brightness, 2)).max() < 0.04 / 5  # the measurements' own is 0.04


def test_a_moving_thing_leaves_no_trail():
    frames = np.array([scene(0)] * 20)
    for number, frame in enumerate(frames):
        frame[20:30, 2 * number : 2 * number + 10] = 10
    states = follow(Jittery(0, overview=256), frames)
    for frame, state in zip(frames, states, strict=True):
        assert abs(restored(frame, state) - restored(frame, Jittery.ideal(frame))).max() < 0.01


def test_a_fade_is_not_crushed():
    frames = [(scene(0) * (1 - n / 40)).astype(np.uint8) for n in range(38)]
    for frame, state in zip(frames, follow(Jittery(0, overview=256), frames), strict=True):
        assert abs(restored(frame, state) - restored(frame, Jittery.ideal(frame))).max() < 0.01


def test_errors_do_not_build_up_in_a_long_restless_shot():
    dice = np.random.default_rng(0)
    frames = [scene(0) + dice.integers(0, 30, (SIDE, SIDE, 3), np.uint8) for _ in range(300)]
    states = follow(Jittery(overview=256), frames)
    errors = [abs(s - Jittery.ideal(f)).mean() for f, s in zip(frames, states, strict=True)]
    assert max(errors[-50:]) < 1.2 * max(errors[:50])


@pytest.mark.parametrize("geometry", [{"overview": 256}, {"patches": 48}])
@pytest.mark.parametrize("seed", range(3))
def test_cuts_are_followed_at_once(geometry, seed):
    shots = [scene(seed), scene(seed + 10) // 2, scene(seed + 20)]
    frames = [np.roll(shot, n, 1) for shot in shots for n in range(3)]
    runner = Jittery(0, **geometry)
    states = follow(runner, frames)
    for cut in (3, 6):
        assert np.array_equal(states[cut], runner.measure(Raster.of(frames[cut])))


@pytest.mark.parametrize("geometry", [{"overview": 256}, {"patches": 48}])
def test_a_still_scene_is_seldom_measured_but_a_slow_change_is_followed(geometry):
    frames = [scene(0) - np.uint8(min(n, 40)) for n in range(80)]
    runner = Jittery(0, **geometry)
    last = follow(runner, frames)[-1]
    assert runner.calls <= 12
    assert abs(last - runner.measure(Raster.of(frames[-1]))).max() < 0.002


def test_a_model_without_a_state_is_never_asked():
    runner = Jittery()
    assert follow(runner, [scene(0)]).tolist() == [None] and runner.calls == 0
