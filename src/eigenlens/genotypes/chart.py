"""A component's loadings along the chromosomes."""

from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.genotypes.variants import Variants
from eigenlens.report import style
from eigenlens.report.part import Say
from eigenlens.report.style import BLUE, PALETTE, Spec

MOST_STRETCHES = 700
LEAST_NAMED = 0.012  # of the width, under which a chromosome has no name on the axis
COLOURS = BLUE, PALETTE[4]


class Genome(NamedTuple):
    """The variants in their order, cut into stretches of equally many that each lie on one chromosome."""

    variants: Variants
    order: Array
    starts: Array  # of the stretches
    edges: Array  # where each chromosome starts, and where the last ends

    @classmethod
    def of(cls, variants: Variants) -> "Genome":
        order = variants.along_the_genome
        edges = np.flatnonzero(np.diff(variants.chromosomes[order], prepend=-1, append=-1))
        starts = np.arange(0, len(order), -(-len(order) // MOST_STRETCHES))
        # The scaffolds of a draft genome are too many to keep apart.
        return cls(variants, order, np.union1d(starts, edges[:-1]) if len(edges) <= MOST_STRETCHES else starts, edges)

    def peaks(self, sizes: Array) -> Array:
        """The place in the order of each stretch's largest."""
        ends = np.append(self.starts[1:], len(sizes)).tolist()
        return np.array(
            [start + sizes[start:end].argmax() for start, end in zip(self.starts.tolist(), ends, strict=True)]
        )


def chromosome_chart(axis: Array, genome: Genome, component: str, say: Say) -> Spec:
    variants, edges = genome.variants, genome.edges
    peaks = genome.peaks(abs(axis[genome.order]))
    shown, loadings = variants.take(genome.order[peaks]), axis[genome.order[peaks]]
    places = [
        f"{name}:{position:,}" for name, position in zip(shown.chromosome_column, shown.positions.tolist(), strict=True)
    ]
    shades = (np.searchsorted(edges, peaks, "right") - 1) % 2
    data = style.inline(x=peaks, y=style.significant(loadings, 3), name=shown.names, place=places, shade=shades)

    are_named = (np.diff(edges) >= LEAST_NAMED * len(variants)) & variants.have_places
    middles = ((edges[:-1] + edges[1:]) // 2)[are_named]
    names = variants.take(genome.order[middles]).chromosome_column.tolist()
    ticks = {"values": middles.tolist(), "labelExpr": "names[indexof(middles, datum.value)]", "tickCount": 100}
    x_title = say("chart_chromosome" if variants.have_places else "chart_variant")
    scale = {"domain": [0, len(variants)], "nice": False}
    hover = {say("chart_variant"): "datum.name", say("chart_loading"): "datum.y"}
    hover |= {say("chart_place"): "datum.place"} if variants.have_places else {}
    colour = {"expr": f"datum.shade ? '{COLOURS[1]}' : '{COLOURS[0]}'"}
    layer = {
        "data": data,
        "transform": style.calculations(size="abs(datum.y)"),
        "mark": {"type": "circle", "size": 14, "opacity": 1, "color": colour, "tooltip": style.tooltip(hover)},
        "encoding": {
            "x": style.quantity("x", x_title, scale=scale, axis=ticks if names else {}),
            "y": style.quantity("size", say("chart_loading_size", component=component)),
        },
    }
    parameters = style.parameters(names=[name[:12] for name in names], middles=middles.tolist())
    return style.chart([layer], 680, 260, params=parameters)
