"""Rough ground, as boxes that any physics engine can hold."""

import math
from typing import NamedTuple

import numpy as np

from bo_tuner.core import Array

TILE = 1.0  # m along the path
FLAT_STRAIGHT = 10.0  # m of level ground before the first step
FLAT_RING = 4  # tiles of level ground on a boom's circle, the first centred on the start
STRAIGHT_TILES = 70
RUN_OUT = 1000.0  # m of level ground beyond both ends
UNDERLAP = 0.2  # m that a tile reaches under a higher neighbour, so that no foot is caught in a seam
THICKNESS = 2.0  # m
WIDTH = 1.6  # m


class Tile(NamedTuple):
    """A box: metres, and its turn about z in rad."""

    centre: tuple[float, float, float]
    size: tuple[float, float, float]
    yaw: float


def rough_ground(largest_step: float, track_radius: float | None, rng: np.random.Generator) -> list[Tile]:
    """Tiles along the x axis, or around the origin. One step is `largest_step` high. None for level ground."""
    if not largest_step:
        return []
    return _straight(largest_step, rng) if track_radius is None else _ring(largest_step, track_radius, rng)


def _straight(largest_step: float, rng: np.random.Generator) -> list[Tile]:
    steps = rng.uniform(-1.0, 1.0, STRAIGHT_TILES)
    heights = np.cumsum([0.0, *steps * largest_step / np.abs(steps).max()])
    edges = np.array([-RUN_OUT, *(FLAT_STRAIGHT + TILE * np.arange(STRAIGHT_TILES)), RUN_OUT])
    return [
        Tile(((start + end) / 2, 0.0, height - THICKNESS / 2), (end - start, WIDTH, THICKNESS), 0.0)
        for start, end, height in _spans(edges, heights)
    ]


def _ring(largest_step: float, radius: float, rng: np.random.Generator) -> list[Tile]:
    """The heights stay near the floor's, as the boom must reach them and the ring must close."""
    count = round(2 * math.pi * radius / TILE)
    heights = np.concatenate([np.zeros(FLAT_RING), rng.uniform(-1.0, 1.0, count - FLAT_RING)])
    heights *= largest_step / np.abs(heights - np.roll(heights, 1)).max()
    edges = (np.arange(count + 1) - 0.5) * 2 * math.pi * radius / count
    tiles = []
    for start, end, height in _spans(edges, heights):
        yaw = (start + end) / 2 / radius
        centre = (radius * math.sin(yaw), -radius * math.cos(yaw), height - THICKNESS / 2)
        # Long enough to meet its neighbours under the outer foot too.
        length = 2 * (radius + UNDERLAP * 1.5) * math.tan((end - start) / 2 / radius)
        tiles.append(Tile(centre, (length, WIDTH, THICKNESS), yaw))
    return tiles


def _spans(edges: Array, heights: Array) -> list[tuple[float, float, float]]:
    starts = edges[:-1] - UNDERLAP * (np.roll(heights, 1) >= heights)
    ends = edges[1:] + UNDERLAP * (np.roll(heights, -1) >= heights)
    return list(zip(starts.tolist(), ends.tolist(), heights.tolist(), strict=True))
