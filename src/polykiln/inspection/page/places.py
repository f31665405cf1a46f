"""The doctor's page, with a picture of each finding's place."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.material import Image
from polykiln.core.parallel import parallel_map
from polykiln.formats.images import decode_image
from polykiln.geometry.sampling import face_areas, sample_faces
from polykiln.inspection.doctor.findings import Finding
from polykiln.inspection.page.document import fill
from polykiln.inspection.page.gallery import draw_gallery
from polykiln.inspection.page.model import Model, textures_of, with_pixels
from polykiln.inspection.page.pictures import encode_webp, icons_of, in_clay, shaded, shrunk
from polykiln.inspection.page.viewer import edges, whole_view
from polykiln.measure.camera import Camera, all_round, frame
from polykiln.measure.sight import Subject
from polykiln.measure.snapshot import pixels_of, snapshot
from polykiln.measure.studio import exposure_for

_SIZE = 560, 420
_MOST_PICTURED = 24
_DIRECTIONS, _MOST_POINTS = 48, 200
_CLOSE_UP_ZOOM = 3.0
_MARKED = np.array([1.0, 0.13, 0.03], np.float32)
# In diagonals. What lies this near a point does not hide it.
_CLEARANCE = 0.003


class Marked(NamedTuple):
    caption: str
    webp: bytes
    ring: tuple[float, float] | None  # from the top left, in shares of the width and the height
    shape: tuple[int, int] = _SIZE


def doctor_page(
    name: str, report: Mapping[str, Any], levels: Sequence[Model], findings: Sequence[Finding], frame_from_scene: Array
) -> bytes:
    """`frame_from_scene` takes a place's position to the frame of `levels`."""
    levels = with_pixels(levels)
    pictured = findings[:_MOST_PICTURED]
    wanted = sorted({0, *(finding.place.level for finding in pictured)})
    subjects = dict(zip(wanted, parallel_map(lambda at: Subject(*levels[at]), wanted), strict=True))
    finest, exposure = subjects[0], exposure_for(subjects[0])
    shots = parallel_map(lambda turn: snapshot(finest, whole_view(finest, _SIZE, turn), _SIZE, exposure), (0, 180))
    overview = {"Front": shaded(shots[0]), "Back": shaded(shots[1]), "Normal edges": edges(shots[0])}

    def pictures(finding: Finding) -> list[Marked]:
        position = finding.place.position and (frame_from_scene @ (*finding.place.position, 1))[:3]
        return [*_on_model(subjects[finding.place.level], finding, position, exposure), *_on_map(levels, finding)]

    return fill(
        "doctor.html",
        title=name,
        report=report,
        level_triangles=[len(level.mesh.faces) for level in levels],
        icons=icons_of(overview["Front"]),
        overview=[Marked(caption, encode_webp(pixels, 80), None) for caption, pixels in overview.items()],
        findings=findings,
        pictures=parallel_map(pictures, pictured),
        gallery=draw_gallery(levels, ()),
    )


def _on_model(subject: Subject, finding: Finding, position: Array | None, exposure: float) -> list[Marked]:
    mesh, points = subject.mesh, finding.points
    if len(points) == 0 and len(finding.faces):
        faces = mesh.faces[finding.faces]
        points = sample_faces(mesh.positions, faces, face_areas(mesh.positions, faces) + 1e-20, _MOST_POINTS)[1]
    if position is None and len(points) == 0:
        return []
    points = points[:: len(points) // _MOST_POINTS + 1]
    if position is None:
        position = points[np.linalg.norm(points - points.mean(axis=0), axis=1).argmin()]
    camera, is_hidden = _best_view(subject, position, points)
    whole, close = (
        snapshot(subject, each, _SIZE, exposure) for each in (camera, camera.closer(position, _CLOSE_UP_ZOOM))
    )
    is_marked, paint = np.zeros(len(mesh.faces), np.bool_), np.zeros(len(whole.alpha), np.float32)
    is_marked[finding.faces] = True
    paint[whole.sight.rays] = is_marked[whole.sight.faces]
    x, y = pixels_of(camera, _SIZE, position[None])[0] / _SIZE
    caption = "The triangles involved" if len(finding.faces) else "Its place"
    return [
        Marked(caption + ", inside the model" * is_hidden, encode_webp(in_clay(whole, paint, _MARKED), 75), (x, y)),
        Marked("Close-up, as it is drawn", encode_webp(shaded(close), 82), (0.5, 0.5)),
    ]


def _best_view(subject: Subject, position: Array, points: Array) -> tuple[Camera, bool]:
    """From the middle of the directions in which `position` is seen, and with it many of the points.

    It also says whether there is no such direction.
    """
    angles = all_round(_DIRECTIONS)
    towards = np.array([Camera(np.zeros(3), 1, 1, *each).world_from_view[:, 2] for each in angles], np.float32)
    origins = np.vstack([position, points])[None] + towards[:, None] * (_CLEARANCE * subject.diagonal)
    rays = origins.reshape(-1, 3), np.repeat(towards, origins.shape[1], axis=0)
    is_open = ~subject.scene.occluded(*rays).reshape(len(towards), -1)
    # A single-sided sheet is open from behind too, but is not drawn there.
    met = subject.look(position + towards * (_CLEARANCE * subject.diagonal), -towards)
    is_open[met.rays[subject.culled(met)], 0] = False
    central = towards @ towards[is_open[:, 0]].sum(axis=0) / max(is_open[:, 0].sum(), 1)
    scores = 10 * is_open[:, 0] + 2 * central + is_open.mean(axis=1) - 0.5 * np.abs(towards[:, 1] - 0.25)
    azimuth_deg, elevation_deg = angles[scores.argmax()]
    aspect = _SIZE[0] / _SIZE[1]
    camera = frame(subject.mesh.positions, azimuth_deg=azimuth_deg, elevation_deg=elevation_deg, aspect=aspect)
    return camera, not is_open[:, 0].any()


def _on_map(levels: Sequence[Model], finding: Finding) -> list[Marked]:
    place = finding.place
    materials = sorted(levels[place.level].materials, key=lambda material: material.name != place.material)
    images: list[Image] = [texture.image for material in materials for texture in textures_of(material).values()]
    image = next((image for image in images if image.name == place.image), None)
    if image is None or place.texel is None:
        return []
    pixels = decode_image(image)
    height, width = pixels.shape[:2]
    ring = (place.texel[0] + 0.5) / width, (place.texel[1] + 0.5) / height
    return [Marked("In the map", encode_webp(shrunk(pixels, 512), 70), ring, (width, height))]
