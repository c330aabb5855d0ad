"""Thermal cameras. Each gives one 16-bit channel, in hundredths of a kelvin."""

import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from appliance.arrays import Floats, Pixels
from appliance.capture.frame import Frame
from appliance.capture.webcam import format_of, opened, pictures
from appliance.domain.errors import Unavailable
from appliance.imaging.light import grey

ZERO_CELSIUS = 27315
PLAUSIBLE_CELSIUS = (-60, 100)  # For the middle value of a scene.
PALETTE_CELSIUS = (20, 35)  # An 8-bit file holds no temperatures, so it is taken to span a room and a face.
LEAST_CHANGED = 0.05  # Of the pixels. A working sensor's noise changes far more of them.
INFIRAY_SIZE = (256, 384)
MLX_SHAPE = (24, 32)
STARTING_SECONDS = 6.0  # Until its first calibration a sensor sends zeros, or one constant.
I2C_CLOCK = Path("/sys/bus/i2c/devices/i2c-1/of_node/clock-frequency")
FAST_I2C_HERTZ = 400_000


@dataclass(frozen=True)
class Lepton:
    """A Lepton 2.5 or 3.5 on a PureThermal board."""

    device: str

    def frames(self) -> Generator[Frame, None, None]:
        return _plausible(self._images(), self.device)

    def _images(self) -> Generator[Pixels, None, None]:
        # In any other format the board sends false colour, with a gain of its own choosing.
        for raw in _unconverted(self.device, "Y16 ", None):
            # Rows past the picture's 4:3 are telemetry.
            yield raw[: raw.shape[1] * 3 // 4]


@dataclass(frozen=True)
class InfiRay:
    """A P2 Pro or TC001: a picture for the eye, and below it the temperatures in 64ths of a kelvin."""

    device: str

    def frames(self) -> Generator[Frame, None, None]:
        return _plausible(self._images(), self.device)

    def _images(self) -> Generator[Pixels, None, None]:
        width, height = INFIRAY_SIZE
        for raw in _unconverted(self.device, "YUYV", INFIRAY_SIZE):
            if raw.shape != (height, width):
                raise Unavailable(f"camera {self.device}: expected {width}x{height} frames with temperatures")
            yield _sixteen_bit(raw[height // 2 :] * (100 / 64))


class Mlx90640:
    """An MLX90640 thermal array on the I2C bus."""

    def frames(self) -> Generator[Frame, None, None]:
        return _plausible(self._images(), "mlx90640")

    def _images(self) -> Generator[Pixels, None, None]:
        try:
            import adafruit_mlx90640
            import board
            import busio

            # The library adds to these lists of its class at each opening, and then finds a pixel adjacent to itself.
            adafruit_mlx90640.MLX90640.brokenPixels, adafruit_mlx90640.MLX90640.outlierPixels = [], []
            rates = adafruit_mlx90640.RefreshRate
            with busio.I2C(board.SCL, board.SDA) as bus:
                sensor = adafruit_mlx90640.MLX90640(bus)
                sensor.refresh_rate = rates.REFRESH_8_HZ if _bus_is_fast() else rates.REFRESH_2_HZ
                celsius = [0.0] * (MLX_SHAPE[0] * MLX_SHAPE[1])
                while True:
                    sensor.getFrame(celsius)
                    yield from_celsius(np.reshape(celsius, MLX_SHAPE))
        except ImportError as error:
            raise Unavailable(
                f"camera mlx90640: {error}; install the package's mlx90640 extra, or run the installer again"
            ) from error
        except (OSError, RuntimeError, ValueError, AttributeError) as error:  # A board without I2C has no `SCL`.
            raise Unavailable(f"camera mlx90640: {error}") from error


def from_celsius(celsius: Floats) -> Pixels:
    return _sixteen_bit(celsius * 100 + ZERO_CELSIUS)


def from_file(samples: Pixels) -> Pixels:
    """A deep file as it is. An 8-bit one must be grey, or in a palette that brightens with warmth."""
    if samples.dtype != np.uint8:
        return _sixteen_bit(samples)
    return from_celsius(np.interp(grey(samples), (0, 255), PALETTE_CELSIUS))


def changing(frames: Iterable[Frame]) -> Iterator[Frame]:
    """Without repeats. The first frame is held back until another shows that the picture is not frozen."""
    last, first = None, []
    for frame in frames:
        if frame.still:
            yield frame
        elif last is None:
            first.append(frame)
        elif last.shape != frame.image.shape or np.mean(frame.image != last) > LEAST_CHANGED:
            yield from (*first, frame)
            first.clear()
        last = frame.image


def viewable(frame: Frame) -> Pixels:
    """Any frame in 8-bit BGR, for people to look at."""
    if frame.spectrum != "thermal":
        return frame.image
    levels = np.interp(frame.image, np.quantile(frame.image, (0.01, 0.99)), (0, 255))
    return cv2.applyColorMap(levels.astype(np.uint8), cv2.COLORMAP_INFERNO)


def _unconverted(device: str, fourcc: str, size: tuple[int, int] | None) -> Iterator[Pixels]:
    """In 16-bit words, whether OpenCV gives those, pairs of bytes, or as 4.11 does one flat row of bytes."""
    with opened(device, fourcc, size) as camera:
        camera.set(cv2.CAP_PROP_CONVERT_RGB, 0)
        for raw in pictures(camera, device):
            if format_of(camera) != fourcc or raw.shape[2:] == (3,):
                raise Unavailable(f"camera {device}: gives 8-bit pictures, not temperatures; is the model right?")
            width, height = (int(camera.get(side)) for side in (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT))
            if raw.nbytes == 2 * width * height:  # USB can deliver a frame in part.
                yield raw.reshape(-1).view("<u2").reshape(height, width)


def _plausible(images: Generator[Pixels, None, None], name: str) -> Generator[Frame, None, None]:
    """Others are passed over for a while, since to reopen the camera would only start it again."""
    good_at = None
    with closing(images):
        for image in images:
            now, middle = time.monotonic(), (float(np.median(image[::4, ::4])) - ZERO_CELSIUS) / 100
            good_at = now if good_at is None else good_at
            if PLAUSIBLE_CELSIUS[0] < middle < PLAUSIBLE_CELSIUS[1]:
                good_at = now
                yield Frame(image, now, "thermal")
            elif now - good_at >= STARTING_SECONDS:
                raise Unavailable(f"camera {name}: its values are not plausible temperatures; is it radiometric?")


def _bus_is_fast() -> bool:
    """At a Pi's usual 100 kHz a half frame takes 150 ms to read, by when at 8 Hz the next has replaced it."""
    return I2C_CLOCK.exists() and int.from_bytes(I2C_CLOCK.read_bytes()) >= FAST_I2C_HERTZ


def _sixteen_bit(values: Floats) -> Pixels:
    return np.asarray(np.nan_to_num(values).clip(0, 2**16 - 1).round(), np.uint16)
