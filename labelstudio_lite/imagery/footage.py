"""Decoding a video with PyAV: its frames in order, upright and in true colour."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, ColorTrc, Interpolation, VideoReformatter

from labelstudio_lite.errors import InputError
from labelstudio_lite.geometry.arrays import Pixels
from labelstudio_lite.imagery.video import clock
from labelstudio_lite.progress import Progress

_UNSPECIFIED = 2
_MAX_STRETCH = 4
_EXACT = Interpolation.BICUBIC | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT


@contextmanager
def open_video(path: Path) -> Iterator["Footage"]:
    """Naming the demuxer keeps a playlist with a false extension from being followed to other files or the network."""
    with path.open("rb") as file:
        try:
            container = av.open(file, "r", format="mov")
        except (av.FFmpegError, OSError):
            file.seek(4)
            started = file.read(4) in (b"ftyp", b"moov", b"mdat", b"wide")
            cut = "the video's index is missing or damaged, as when a recording or a copy is cut off"
            raise InputError(path, cut if started else "not an MP4 or MOV video") from None
        with container:
            stream = container.streams.best("video")
            if stream is None or stream.codec_context is None:
                raise InputError(path, "it holds no video that can be decoded")
            yield Footage(path, container, stream)


class Footage:
    def __init__(self, path: Path, container: Any, stream: Any) -> None:
        self._path, self._container, self._stream = path, container, stream
        stream.codec_context.thread_type = "AUTO"
        self.duration = float((stream.duration or 0) * stream.time_base)
        """In seconds, or 0 if the file does not say."""
        self.notes: list[str] = []
        self._stretch = float(np.clip(float(stream.sample_aspect_ratio or 1), 1 / _MAX_STRETCH, _MAX_STRETCH))
        self._turn = np.eye(2)
        self._converter = VideoReformatter()
        self._damaged, self._reached, self._count = False, 0.0, 0

    def frames(self, progress: Progress) -> Iterator[tuple[float, Any]]:
        """Each frame for `pixels`, with its own time in seconds from the first. What is damaged is passed over."""
        start, end = None, 0.0
        for frame in self._decoded(progress):
            if start is None:
                start = frame.time
                self._study(frame)
            self._reached = seconds = frame.time - start
            end = seconds + float(frame.duration * frame.time_base)
            yield seconds, frame
        if start is None:
            raise InputError(self._path, "the video is damaged: none of its frames can be decoded")
        # A last frame that is held ends early by its time, and a trimmed video by its count, but neither by both.
        if end < self.duration - 0.1 and (self._damaged or self._count < self._stream.frames):
            part = f"{clock(end)} of {clock(self.duration)}"
            self.notes.append(f"{self._path.name} is cut off or damaged: only the first {part} could be read.")
        elif self._damaged:
            self.notes.append(f"{self._path.name} is damaged: some frames could not be read, and others may be marred.")

    def size(self, frame: Any) -> tuple[int, int]:
        """Upright, and in square pixels."""
        width, height = self._stored_size(frame)
        return (width, height) if self._turn[0, 0] else (height, width)

    def pixels(self, frame: Any, longest_side: int | None = None) -> Pixels:
        """As a player shows it, in 8-bit RGB."""
        size = np.array(self._stored_size(frame))
        if longest_side and longest_side < size.max():
            size = np.maximum(1, size * longest_side // size.max())
        # Players take HD that names no matrix as BT.709, where FFmpeg would take BT.601.
        guessed = frame.colorspace == _UNSPECIFIED and max(frame.width, frame.height) >= 1280
        rgb = self._converter.reformat(
            frame, *size.tolist(), "rgb24", src_colorspace=Colorspace.ITU709 if guessed else None,
            src_color_range=frame.color_range, dst_color_range=ColorRange.JPEG, interpolation=_EXACT,
        ).to_ndarray()  # fmt: skip
        across, down = self._turn.sum(axis=0)
        rgb = rgb if self._turn[0, 0] else cv2.transpose(rgb)
        return np.ascontiguousarray(rgb[:: -1 if down < 0 else 1, :: -1 if across < 0 else 1])

    def _stored_size(self, frame: Any) -> tuple[int, int]:
        """The coarser side is enlarged, so that no detail is lost."""
        return round(frame.width * max(1, self._stretch)), round(frame.height / min(1, self._stretch))

    def _study(self, frame: Any) -> None:
        if (display := frame.side_data.get("DISPLAYMATRIX")) is not None:
            matrix = np.frombuffer(bytes(display), np.int32).reshape(3, 3)[:2, :2]
            upright = abs(matrix[0, 0]) >= abs(matrix[0, 1])
            self._turn = np.where(matrix < 0, -1, 1) * (np.eye(2) if upright else 1 - np.eye(2))
        if frame.color_trc in (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67):
            self.notes.append(f"{self._path.name} is HDR. Its frames are not tone-mapped, so they may look flat.")

    def _decoded(self, progress: Progress) -> Iterator[Any]:
        for packet in self._packets():
            progress(self._reached, self.duration, self._path.name)
            try:
                frames = self._stream.codec_context.decode(packet)
            except av.FFmpegError:
                self._damaged, frames = True, []
            for frame in frames:
                self._damaged |= frame.is_corrupt
                if frame.pts is not None and not frame.is_corrupt:
                    frame.time_base = self._stream.time_base
                    yield frame

    def _packets(self) -> Iterator[Any]:
        """The whole ones, and then None, which makes the decoder give up the frames that it holds."""
        try:
            for packet in self._container.demux(self._stream):
                self._damaged |= packet.is_corrupt
                if packet.size and not packet.is_corrupt:
                    self._count += 1
                    yield packet
        except (av.FFmpegError, OSError):
            self._damaged = True
        yield None
