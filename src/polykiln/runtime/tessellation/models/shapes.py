"""A mesh with one kind of surface, and what must be known of it before it is drawn."""

from collections.abc import Sequence

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.material import Displacement
from polykiln.formats.gltf.displacement import BOUNDS, DIRECTION
from polykiln.runtime.pieces import Piece
from polykiln.runtime.tessellation.models.gauges import pack_gauges
from polykiln.runtime.tessellation.models.layers import Layers
from polykiln.runtime.tessellation.models.layouts import MOST_DEPTH
from polykiln.runtime.tessellation.models.measuring import Bench, Measures, Sampling, measure
from polykiln.runtime.tessellation.models.patches import PatchTable
from polykiln.runtime.words import NOWHERE, Words

# Samples that were exactly a texel apart could all fall between texels.
_SAMPLES_PER_TEXEL = 1.2
# Levels past the texels, for the creases between them.
_MAGNIFIED_LEVELS = 2
# An error counts for no more than this share of its segment, so that noise does not call for triangles under a pixel.
_STEEPEST = 1 / 8
# Likewise for a segment that is within a texel. Halving it finds nothing new in the map, only creases.
_STEEPEST_MAGNIFIED = 1 / 16
# Of a patch's length: what rounding makes of a flat one.
_NEGLIGIBLE = 2e-6
# Of a patch's length: the bulge that a pose may give a smoothed patch that is flat at rest.
_POSED_BULGE = 1 / 16
_PATTERN_SLIDE = 1 / 4
_SEGMENTS = 2.0 ** np.arange(MOST_DEPTH, dtype=np.float32)


class Shape:
    """`layers` are each piece's. `first_patch` places it among all patches, and it adds its tables to `words`."""

    least_sampled_depth = 3

    def __init__(
        self,
        pieces: Sequence[Piece],
        surface: str,
        layers: Sequence[Sequence[Displacement]],
        first_patch: int,
        words: Words,
    ) -> None:
        self.surface, self.layers = surface, layers
        self.table = PatchTable(pieces, list(map(bool, self.layers)), first_patch, words)
        self.amplitude = 0.0

    def gauge(self, bench: Bench, layers: Layers, first_instance: int) -> Array:
        """Fills in its patches' gauges, and returns their outermost points. Its instances there are at rest."""
        sampling = self._sampling(layers, first_instance)
        measures = measure(bench, sampling)
        (errors, lengths, margins), self.amplitude = self._errors(sampling, measures), measures.amplitude
        if self.table.pieces[0].mesh.skin or self.table.pieces[0].mesh.morphs:
            is_displaced = self.surface == "displaced"
            margins += self.amplitude / 2 if is_displaced else 2 * _POSED_BULGE * lengths
            if not is_displaced:
                errors = np.maximum(errors, _POSED_BULGE * lengths[:, None, None] / _SEGMENTS**2)
        self._pack(errors, lengths, margins)
        return measures.extremes

    def _pack(self, errors: Array, lengths: Array, margins: Array) -> None:
        rows = self.table.rows
        rows["gauges"], rows["margins"] = pack_gauges(errors, lengths, margins, self.table.edge_owners)

    def _sampling(self, layers: Layers, first_instance: int) -> Sampling:
        counts, texels = np.diff(self.table.starts), self._texels_along(layers)
        depths = np.ceil(np.log2(1 + _SAMPLES_PER_TEXEL * texels)).clip(self.least_sampled_depth, MOST_DEPTH)
        instances = np.repeat(first_instance + np.arange(len(counts)), counts)
        return Sampling(self.table.first_patch, instances, depths.astype(int), texels)

    def _errors(self, sampling: Sampling, measures: Measures) -> tuple[Array, Array, Array]:
        """With each patch's length and its margin."""
        table, depths, texels = self.table, sampling.depths, sampling.texels
        errors, stitches, jumps, extremes = measures.errors, measures.stitches, measures.jumps, measures.extremes
        lengths = np.linalg.norm(table.edge_steps("POSITION", 3), axis=2).max(axis=1)
        lengths = np.fmax(lengths, np.ptp(extremes, axis=1).max(axis=1))
        # A pattern may slide a patch's surface from one of its parts into another.
        margins = errors[:, 3, 0] + 2 * jumps + _PATTERN_SLIDE * lengths * (table.rows["pattern"] != NOWHERE)
        errors = self._continued(errors, depths)
        errors = self._with_stitches(errors, stitches)
        errors[errors < _NEGLIGIBLE * lengths[:, None, None] / _SEGMENTS] = 0
        is_magnified = (self.surface == "displaced") & (texels[:, None] <= _SEGMENTS)
        steepest = np.where(is_magnified, _STEEPEST_MAGNIFIED, _STEEPEST)
        # A bare cage has no noise.
        steepest[(self.surface == "limit") & (texels == 0)] = 1
        errors[:, :, 1:] = np.minimum(errors, (steepest * lengths[:, None] / _SEGMENTS)[:, None])[:, :, 1:]
        return errors, lengths, margins

    def _with_stitches(self, errors: Array, stitches: Array) -> Array:
        return errors

    def _continued(self, errors: Array, depths: Array) -> Array:
        """Past the depth that was sampled."""
        beyond = np.arange(MOST_DEPTH) - (depths[:, None, None] - 1)
        last = np.take_along_axis(errors, depths[:, None, None] - 1, axis=2)
        return np.where(beyond > 0, last * self._decay(errors, depths, beyond).astype(np.float32), errors)

    def _decay(self, errors: Array, depths: Array, beyond: Array) -> Array:
        """Each level halves a crease's error, and quarters a curve's."""
        return np.asarray(0.5**beyond * (beyond <= _MAGNIFIED_LEVELS) if self.surface == "displaced" else 0.25**beyond)

    def _texels_along(self, layers: Layers) -> Array:
        """The most that any edge of each patch crosses."""
        steps = np.concatenate([self.table.edge_steps(f"TEXCOORD_{number}", 2) for number in range(2)], axis=2)
        texels = np.zeros(len(steps))
        for number, piece in enumerate(self.table.pieces):
            if self.layers[number]:
                span = self.table.span_of(number)
                texels[span] = layers.texels_along(piece, steps[span]).max(axis=1)
        return texels


def shell_rows(piece: Piece) -> Array:
    """Each vertex's direction, then its bounds."""
    attributes = piece.primitive.attributes
    rows = np.zeros((piece.vertex_count if DIRECTION in attributes else 0, 2, 4), np.float32)
    if len(rows):
        rows[:, 0, :3], rows[:, 1, :2] = attributes[DIRECTION], attributes.get(BOUNDS, (-1e37, 1e37))
    return rows.reshape(-1, 4)
