"""Drawn faces for the manual, so that it shows no real person."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFilter

CANVAS, SHRINKING = (256, 320), 4


class Face(NamedTuple):
    """Lengths are in pixels of the canvas, and shades are grey levels."""

    width: float
    chin: float
    fringe: float
    eye_gap: float
    eye_height: float
    nose: float
    mouth: float
    skin: float
    hair: float


LOWEST = Face(width=70, chin=265, fringe=60, eye_gap=28, eye_height=135, nose=30, mouth=22, skin=130, hair=10)
HIGHEST = Face(width=100, chin=305, fringe=110, eye_gap=46, eye_height=160, nose=55, mouth=42, skin=230, hair=110)


def new_face(rng: Generator) -> Face:
    return Face(*rng.uniform(LOWEST, HIGHEST))


def draw_face(face: Face, rng: Generator) -> Image.Image:
    """Each drawing has its own smile and light, and is a little off centre."""
    image = Image.new("L", CANVAS, 80)
    pen, middle = ImageDraw.Draw(image), CANVAS[0] / 2 + rng.normal(0, 2)
    left, right = middle - face.width, middle + face.width
    pen.ellipse([left - 12, 20, right + 12, 220], round(face.hair))
    pen.ellipse([left, face.fringe, right, face.chin], round(face.skin))
    for x in middle - face.eye_gap, middle + face.eye_gap:
        pen.ellipse([x - 16, face.eye_height - 9, x + 16, face.eye_height + 9], 245)
        pen.ellipse([x - 7, face.eye_height - 7, x + 7, face.eye_height + 7], 20)
        pen.line([x - 18, face.eye_height - 22, x + 18, face.eye_height - 22], round(face.hair), 6)
    tip = face.eye_height + face.nose
    pen.line([middle, face.eye_height + 8, middle - 10, tip, middle + 8, tip], round(face.skin * 0.6), 5)
    pen.arc([middle - face.mouth, tip + 15, middle + face.mouth, tip + rng.uniform(25, 50)], 10, 170, 50, 7)
    pixels = np.asarray(image.filter(ImageFilter.GaussianBlur(2)).reduce(SHRINKING), float)
    light = 1 + rng.normal(0, 0.08) * np.linspace(-1, 1, pixels.shape[1])
    return Image.fromarray((pixels * light + rng.normal(0, 4, pixels.shape)).clip(0, 255).astype(np.uint8))
