"""Layouts other than OGW's, and simulated plates with their trained models."""

import functools

from lambnode.layout import Layout, ogw_layout
from lambnode.simulation import Plate
from lambnode.simulation.campaigns import healthy_sweep, record
from lambnode.training import train


def numbered(places_mm, plate_mm):
    return Layout({f"T{n}": place for n, place in enumerate(places_mm, 1)}, 40, plate_mm=plate_mm)


LAYOUTS = {
    "ogw": ogw_layout(),
    "ogw-80": ogw_layout(80),
    "irregular": numbered(
        [(45, 60), (260, 35), (520, 70), (660, 190), (600, 360), (340, 330), (90, 350), (190, 200)],
        (700, 400),
    ),
    "corners": numbered([(60, 60), (340, 70), (330, 240), (70, 235)], (400, 300)),
}


@functools.cache
def trained(layout, seed, temperatures=21):
    """A plate whose physics the seed draws, and the model from its healthy records at 20-60 C."""
    plate = Plate.for_layout(LAYOUTS[layout], seed)
    sweep = record(plate, healthy_sweep(count=temperatures), seed=seed)
    return plate, train(list(sweep), plate.layout)
