"""A view as an RGB picture."""

import functools
import math

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ferbl_env.arrays import Array
from ferbl_env.rendering.text import HIDDEN, headline, seat_remark, seat_title, visible_cards
from ferbl_env.rendering.words import describe_result
from ferbl_env.views import View

WIDTH, HEIGHT = 800, 608
CARD_WIDTH, CARD_HEIGHT = 40, 62
SEAT_RADII = (295, 222)
SMOOTHING = 4  # cards are drawn this much larger, then scaled down

BACKGROUND, FELT, RIM = "#22272b", "#1f6146", "#5a3d26"
INK, GOLD, PAPER, BACK = "#f2efe6", "#ffd45e", "#fbf7ea", "#7d2a32"
SUIT_COLOURS = {"h": "#c62828", "b": "#c98a00", "l": "#2e7d32", "a": "#6d4220"}

Point = tuple[float, float]


def render_image(view: View) -> Array:
    """Draw the table as uint8 pixels [HEIGHT, WIDTH, 3], with the viewer at the bottom."""
    image = Image.new("RGB", (WIDTH, HEIGHT), BACKGROUND)
    pen = ImageDraw.Draw(image)
    pen.rounded_rectangle((8, 8, WIDTH - 8, HEIGHT - 8), 110, FELT, RIM, 6)
    _write(pen, (WIDTH / 2, HEIGHT / 2 - 12), headline(view), 17, GOLD)
    if view.last_deal:
        _write(
            pen, (WIDTH / 2, HEIGHT / 2 + 14), describe_result(view.last_deal, view.rules), 13, INK
        )
    for seat in range(view.rules.players):
        angle = math.tau * (seat - view.seat) / view.rules.players
        x = WIDTH / 2 - SEAT_RADII[0] * math.sin(angle)
        y = HEIGHT / 2 + SEAT_RADII[1] * math.cos(angle)
        _draw_seat(image, view, seat, (x, y))
    return np.array(image)


def _draw_seat(image: Image.Image, view: View, seat: int, centre: Point) -> None:
    x, y = centre
    if view.live[seat]:
        cards = visible_cards(view, seat)
        for place, card in enumerate(cards):
            _lay(image, _card(card), (x + (place - (len(cards) - 1) / 2) * (CARD_WIDTH + 3), y))
    else:
        for degrees in (50, -50):
            _lay(image, _card(HIDDEN).rotate(degrees, Image.Resampling.BICUBIC, True), centre)
    pen = ImageDraw.Draw(image)
    title = f"{seat_title(view, seat)}, paid {view.paid[seat]}"
    _write(pen, (x, y - 47), title, 15, GOLD if seat == view.to_act else INK)
    _write(pen, (x, y + 46), seat_remark(view, seat), 12, INK)


def _lay(image: Image.Image, card: Image.Image, centre: Point) -> None:
    image.paste(card, (round(centre[0] - card.width / 2), round(centre[1] - card.height / 2)), card)


def _write(pen: ImageDraw.ImageDraw, centre: Point, text: str, size: int, colour: str) -> None:
    pen.text(centre, text, colour, _font(size), anchor="mm")


@functools.cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


@functools.cache
def _card(name: str) -> Image.Image:
    width, height = CARD_WIDTH * SMOOTHING, CARD_HEIGHT * SMOOTHING
    image = Image.new("RGBA", (width, height))
    pen = ImageDraw.Draw(image)
    face = BACK if name == HIDDEN else PAPER
    pen.rounded_rectangle((0, 0, width - 1, height - 1), 18, face, PAPER, 8)
    if name != HIDDEN:
        rank, suit = name[0], name[1]
        _write(pen, (width / 2, height / 4), rank.replace("T", "10"), 88, SUIT_COLOURS[suit])
        for outline in _suit_outlines(suit):
            points = [(width / 2 + 52 * x, height * 0.68 + 52 * y) for x, y in outline]
            pen.polygon(points, SUIT_COLOURS[suit])
    return image.resize((CARD_WIDTH, CARD_HEIGHT), Image.Resampling.LANCZOS)


def _suit_outlines(suit: str) -> list[list[Point]]:
    """Return the polygons of a suit's sign, within the square from -1 to 1."""
    turn = [math.tau * step / 60 for step in range(61)]
    heart = [
        (math.sin(t) ** 3, (5 * math.cos(2 * t) + 2 * math.cos(3 * t) - 13 * math.cos(t)) / 15)
        for t in turn
    ]

    def oval(middle: float, wide: float, tall: float, part: slice = slice(None)) -> list[Point]:
        return [(wide * math.cos(t), middle + tall * math.sin(t)) for t in turn[part]]

    lower, upper = slice(0, 31), slice(30, None)
    stem = [(-0.08, 0.3), (0.08, 0.3), (0.12, 1.15), (-0.12, 1.15)]
    return {
        "h": [heart],
        "b": [oval(-0.12, 0.9, 0.85, upper), oval(0.04, 0.9, 0.8, lower), oval(0.95, 0.2, 0.2)],
        "l": [[(0.9 * x, -0.85 * y - 0.1) for x, y in heart], stem],
        "a": [oval(0.05, 0.52, 1.1, upper), oval(0.17, 0.72, 0.6, lower), stem],
    }[suit]
