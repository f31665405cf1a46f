"""The pages that set one model against another: a build's, and a comparison's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from polykiln.core.material import Image
from polykiln.core.parallel import Background
from polykiln.inspection.page import heat
from polykiln.inspection.page.document import fill
from polykiln.inspection.page.gallery import Gallery, draw_gallery
from polykiln.inspection.page.model import Model, with_pixels
from polykiln.inspection.page.viewer import ANGLE_SCALE, EDGE_SCALE, VIEWS, Viewer, draw_viewer


@dataclass(frozen=True)
class Pictures:
    """All that takes time to make. It holds no figure of a particular run, so it can be cached."""

    viewer: Viewer
    gallery: Gallery


def draw_pictures(
    reference: Model, levels: Sequence[Model], *, unit: float, usual_distance: float, loose_maps: Sequence[Image] = ()
) -> Pictures:
    """The models share a frame. `unit` and `usual_distance` are as for `draw_viewer`."""
    levels = with_pixels(levels)
    gallery = Background(lambda: draw_gallery(levels, loose_maps))
    return Pictures(draw_viewer(reference, levels, unit, usual_distance), gallery.result())


def build_page(name: str, source_name: str, report: Mapping[str, Any], pictures: Pictures) -> bytes:
    return _fill("build.html", pictures, title=name, source_name=source_name, report=report)


def comparison_page(first_name: str, second_name: str, result: Mapping[str, Any], pictures: Pictures) -> bytes:
    names = first_name, second_name
    return _fill("compare.html", pictures, title=" against ".join(names), names=names, result=result)


def _fill(template: str, pictures: Pictures, **values: Any) -> bytes:
    legend = {"ramp": heat.RAMP, "alone": heat.ALONE, "angle": ANGLE_SCALE, "edges": EDGE_SCALE}
    viewer = pictures.viewer
    return fill(
        template, viewer=viewer, icons=viewer.icons, gallery=pictures.gallery, views=VIEWS, legend=legend, **values
    )
