"""The option that decides what kind of asset is built."""

from dataclasses import dataclass

from polykiln.core.errors import PolykilnError
from polykiln.pipeline import values
from polykiln.pipeline.options.declaration import option

SUBDIVIDE = values.whole_number(1, 8)


@dataclass(frozen=True, kw_only=True)
class FormOptions:
    as_: str = option(
        "lods",
        "Form",
        values.choice("lods", "displaced", "geometry-image"),
        "FORM",
        "lods: plain meshes. displaced: LOD0 also gets a displacement map. geometry-image: a displaced grid. "
        "Default: lods.",
    )


def refuse_what_cannot_be_displaced(*, keep_uvs: bool, mirror: str | None, maps: tuple[str, ...] | None) -> None:
    for is_given, clash in (
        (keep_uvs, "--keep-uvs keeps the source's, which may overlap"),
        (mirror, "--mirror gives both halves the same"),
        (maps == (), "--maps none makes no atlas"),
    ):
        if is_given:
            raise PolykilnError(f"--as displaced needs UVs of its own for every face, and {clash}. Drop one.")
    if maps and "normal" not in maps:
        raise PolykilnError("--as displaced is lit by its normal map. Add normal to --maps.")
