"""A plant's meshes and cards, each fitted to cover as much as the first does, in the same colour."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from polykiln.compiler.plant.cards import CLUMP_TRIANGLES, draw_cards
from polykiln.compiler.plant.likeness import FITTED_VIEWS, Onlookers, Sighting
from polykiln.compiler.texture.coverage import hold_coverage
from polykiln.core.arrays import U8_3D, Array
from polykiln.core.errors import PolykilnError
from polykiln.core.material import Image, Material, Texture
from polykiln.core.mesh import Attribute, Mesh
from polykiln.synth.plant.bark import paint_bark
from polykiln.synth.plant.sheets import joined
from polykiln.synth.plant.specimen import Specimen

_SECOND_SHARE, _FEWEST_TRIANGLES = 0.23, 16
_CARDS_SHARE, _FEWEST_CLUMPS, _MOST_CLUMPS = 0.036, 5, 27
_TRUNK_TRIANGLES_PER_CLUMP = 3
_FITTING_ROUNDS = 3
_LEAF_ROUGHNESS, _BARK_ROUGHNESS = 1.0, 0.95


@dataclass(frozen=True, eq=False)
class PlantLevels:
    meshes: list[Mesh]
    kinds: list[str]
    materials: list[Material]


def plant_levels(specimen: Specimen) -> PlantLevels:
    grammar, materials = specimen.grammar, materials_of(specimen)
    if not (sheets := specimen.sheets(grammar.triangles)):
        raise PolykilnError(f"nothing of it fits in {grammar.triangles} triangles. Allow more.")
    levels = PlantLevels([first := joined(sheets)], ["mesh"], materials)
    onlookers = Onlookers(first.positions, FITTED_VIEWS)
    wanted = onlookers.see(first, materials)

    budget = max(round(_SECOND_SHARE * len(first.faces)), _FEWEST_TRIANGLES)
    if 2 * budget <= len(first.faces) and specimen.sheets(budget):
        growth, seen = _fitted(
            lambda growth: onlookers.see(joined(specimen.sheets(budget, growth)), materials),
            wanted,
            0.85,
            1.2,
            0.5,
            1.8,
        )
        levels.meshes.append(_tinted(joined(specimen.sheets(budget, growth)), wanted, seen))
        levels.kinds.append("mesh")

    clumps = int(np.clip(_CARDS_SHARE * len(first.faces) / CLUMP_TRIANGLES, _FEWEST_CLUMPS, _MOST_CLUMPS))
    if specimen.pictures and 2 * clumps * CLUMP_TRIANGLES <= len(levels.meshes[-1].faces):
        mesh, material = _cards(specimen, levels, clumps, onlookers, wanted)
        levels.meshes.append(mesh)
        levels.kinds.append("cards")
        levels.materials.append(material)
    return levels


def _cards(
    specimen: Specimen, levels: PlantLevels, clumps: int, onlookers: Onlookers, wanted: Sighting
) -> tuple[Mesh, Material]:
    cards, materials = draw_cards(levels.meshes[0], levels.materials, clumps), levels.materials
    trunk = specimen.tubes(_TRUNK_TRIANGLES_PER_CLUMP * clumps)
    least, most = 0.05, 0.95
    loose = joined(trunk + cards.sheets(specimen.crown, least, len(materials)))

    def see(threshold: float) -> Sighting:
        return onlookers.see(loose, [*materials, _cut_out("cards", cards.atlas(threshold, np.ones(3)))])

    threshold, seen = _fitted(see, wanted, 0.3, 0.6, least, most)
    mesh = joined(trunk + cards.sheets(specimen.crown, threshold, len(materials)))
    return mesh, _cut_out("cards", hold_coverage(cards.atlas(threshold, _gain(wanted, seen))))


def _fitted(
    see: Callable[[float], Sighting], wanted: Sighting, first: float, second: float, least: float, most: float
) -> tuple[float, Sighting]:
    """The setting at which a level covers as much as is wanted, by secants from two guesses, and what is then seen."""
    seen = {setting: see(setting) for setting in (first, second)}

    def excess(setting: float) -> float:
        return seen[setting].likeness_to(wanted).coverage - 1

    for _ in range(_FITTING_ROUNDS):
        best, other = sorted(seen, key=lambda setting: abs(excess(setting)))[:2]
        if abs(excess(best)) < 0.01 or excess(best) == excess(other):
            break
        setting = min(max(best - excess(best) * (best - other) / (excess(best) - excess(other)), least), most)
        seen[setting] = seen.get(setting) or see(setting)
    best = min(seen, key=lambda setting: abs(excess(setting)))
    return best, seen[best]


def _gain(wanted: Sighting, seen: Sighting) -> Array:
    return np.clip(wanted.likeness_to(seen).color, 0.5, 2)


def _tinted(mesh: Mesh, wanted: Sighting, seen: Sighting) -> Mesh:
    assert mesh.colors
    return replace(mesh, colors=Attribute(np.minimum(mesh.colors.values * _gain(wanted, seen), 1).astype(np.float32)))


def materials_of(specimen: Specimen) -> list[Material]:
    color, normal = paint_bark(specimen.grammar.bark, specimen.seed)
    bark = Material(
        "bark",
        base_color_texture=Texture(Image("bark.color", pixels=color)),
        normal_texture=Texture(Image("bark.normal", pixels=normal)),
        roughness=_BARK_ROUGHNESS,
        double_sided=False,
    )
    sprays = [_cut_out(name, hold_coverage(picture.pixels)) for name, picture in specimen.pictures.items()]
    return [bark, Material("blades", roughness=_LEAF_ROUGHNESS, double_sided=False), *sprays]


def _cut_out(name: str, pixels: U8_3D) -> Material:
    texture = Texture(Image(f"{name}.color", pixels=pixels), wrap=("clamp", "clamp"))
    return Material(name, base_color_texture=texture, roughness=_LEAF_ROUGHNESS, alpha_mode="mask", double_sided=False)
