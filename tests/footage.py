"""Generated ground, cameras above it, and videos of what they see."""

from fractions import Fraction
from functools import cache

import av
import cv2
import numpy as np

from labelstudio_lite import Shapes
from labelstudio_lite.geometry.boxes import rotation
from labelstudio_lite.scenes import generate_scene

SIZE = (640, 360)


@cache
def town(seed=1):
    scene = generate_scene(seed, (1400, 800), 24)
    return scene.pixels, Shapes.rotated(scene.corners, scene.labels)


def shot(x=700, y=400, degrees=0, zoom=1, seed=1):
    """The pixels and vehicles that a camera above (x, y) sees. Vehicles keep their ids."""
    pixels, vehicles = town(seed)
    matrix = rotation(degrees) * zoom
    offset = np.divide(SIZE, 2) - (x, y) @ matrix
    by_centres = np.column_stack([matrix.T, offset + (0.5, 0.5) @ matrix - 0.5])
    seen = vehicles.transformed(matrix, offset)
    return cv2.warpAffine(pixels, by_centres, SIZE), seen[seen.centred_in([0, 0, *SIZE])]


def write_video(path, pictures, *, times=None, codec="libx264", pixels="yuv420p", prepare=None, colours=None, **muxer):
    """Ten frames a second, unless `times` are given. `colours` is the matrix and range to convert with."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(path, "w", format="mp4", options=muxer) as container:
        quiet = {"x265-params": "log-level=none"} if codec == "libx265" else {}
        stream = container.add_stream(codec, rate=10, options={"preset": "superfast", "crf": "16"} | quiet)
        context = stream.codec_context
        (context.height, context.width), context.pix_fmt = pictures[0].shape[:2], pixels
        context.time_base = stream.time_base = Fraction(1, 1000)
        if prepare:
            prepare(stream)
        matrix, levels = colours or ("ITU601", "MPEG")
        for index, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture))
            frame = frame.reformat(format=pixels, dst_colorspace=matrix, dst_color_range=levels)
            frame.pts, frame.time_base = round(1000 * (times[index] if times else index / 10)), context.time_base
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def counting(count, seed=0):
    """Small pictures whose left half gets brighter by 5 with each, and whose right half is noise."""
    pictures = np.random.default_rng(seed).integers(0, 255, (count, 64, 96, 3), np.uint8)
    pictures[:, :, :48] = 20 + 5 * np.arange(count)[:, None, None, None]
    return pictures
