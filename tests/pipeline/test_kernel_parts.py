import pytest
from built_scenes import ball, write

import polykiln
from polykiln.core.kernels import Kernel
from polykiln.core.material import Material
from polykiln.core.scene import Node
from polykiln.pipeline import kernel_parts
from polykiln.pipeline.kernel_parts import kernels_of, parts_to_build


def names_in(*parts):
    return {kernel.name for kernel in kernels_of(parts)}


@pytest.mark.parametrize("part", kernel_parts._MODULES)
def test_no_part_is_empty(part):
    assert names_in(part)


def test_a_plain_build_waits_for_all_that_it_calls_and_for_little_else(tmp_path, monkeypatch):
    called, call = set(), Kernel.call_packed
    monkeypatch.setattr(Kernel, "call_packed", lambda self, *words: (called.add(self.name), call(self, *words))[1])
    source = write(tmp_path, [Node("ball", mesh=0)], [ball()], [Material()])
    polykiln.build(source, tmp_path / "out", triangles=200, lods=2, texture_size=64, no_cache=True, device="cpu")
    awaited = names_in(*parts_to_build(["lods"]))
    assert called <= awaited and len(awaited) < 2 * len(called)


def test_a_form_adds_its_own_kernels():
    added = names_in(*parts_to_build(["lods", "stream"])) - names_in("models")
    assert {name.split(".")[2] for name in added} == {"cluster", "stream"}


def test_each_part_of_a_terrain_has_its_own():
    ground, others = names_in("ground"), names_in("caves", "landforms")
    assert "polykiln.formats.terrain.tiles._take_heights" in ground and not ground & others
    assert {name.split(".")[3] for name in others} == {"caves", "landforms"}
    assert not [name for name in names_in("models") if ".terrain." in name]
    assert {"polykiln.synth.plant.bark._fill_noise", "polykiln.geometry.bvh._split"} <= names_in("plants")
