import json
from dataclasses import replace

import numpy as np
import pytest
from model_files import written
from plan_cages import CUBE, cage, grid, line, star

from polykiln.cli.main import run
from polykiln.core.mesh import Cage
from polykiln.core.scene import Node, Scene
from polykiln.geometry.subdivision.uniform import subdivide

TOP = [(4, 5), (5, 7), (7, 6), (6, 4)]
CORNERED = "t interpolateboundary 1/0/0 1"


@pytest.fixture
def examine(tmp_path, capsys):
    def report(points, faces, creases=(), tag="", *, is_faceted=False, words=()):
        lines = [f"v {x} {y} {z}" for x, y, z in points]
        for number, face in enumerate(faces, 1):
            corners = np.array(points)[face]
            lines += ["vn {} {} {}".format(*np.cross(corners[1] - corners[0], corners[-1] - corners[0]))] * is_faceted
            lines.append("f " + " ".join(f"{vertex + 1}" + f"//{number}" * is_faceted for vertex in face))
        lines += ["t crease 2/1/0 {} {} {}".format(*crease) for crease in creases]
        (tmp_path / "cage.obj").write_text("\n".join([*lines, tag, ""]))
        code = run(["doctor", str(tmp_path / "cage.obj"), "--json", *words])
        found = json.loads(capsys.readouterr().out)
        assert code == bool(found["findings"])
        return {finding["code"]: finding for finding in found["findings"]}, found["warnings"]

    return report


def triangulated(points, quads):
    return points, [half for quad in quads for half in (quad[:3], quad[2:] + quad[:1])]


def test_a_good_cage_passes(examine):
    assert examine(*CUBE, [(*edge, 2) for edge in TOP]) == ({}, [])
    assert examine(*star(6)) == ({}, [])


def test_a_pole_is_found_with_its_place_and_cost(examine, tmp_path):
    points, faces = star(24)
    far, quads = grid(3)
    both = np.r_[far + 50, points], [*quads, *(np.array(faces) + 16)]
    found = examine(*both, tag=CORNERED, words=["--report", str(tmp_path / "page.html")])[0]
    assert list(found) == ["cage-valence"] and "cage-valence" in (tmp_path / "page.html").read_text()
    pole = found["cage-valence"]
    assert (pole["size"], pole["where"]["triangles"]) == (24, 48) and np.linalg.norm(pole["where"]["position"]) < 1.5
    assert "at vertex 16" in pole["fault"] and "100% of the cage's work" in pole["fault"]


def test_a_large_polygon_is_a_pole(examine):
    points, _ = star(8)
    assert examine(points, [list(range(1, 17))], [(1, 2, 1)])[0]["cage-valence"]["size"] == 16


def test_a_cage_past_the_limits_is_found(examine):
    assert list(examine(*star(600))[0]) == ["cage-too-costly", "cage-valence"]


def test_what_may_be_a_low_poly_gets_only_a_warning(examine):
    found, (warning,) = examine(*star(24), is_faceted=True)
    assert not found and "valence" in warning


def test_triangles_are_a_fault_only_in_a_cage(examine):
    assert examine(*triangulated(*grid(4))) == ({}, []) == examine(*triangulated(*star(24)))
    points, quads = grid(4)
    found = examine(points, quads[:10] + triangulated(points, quads[10:])[1])[0]
    assert found["cage-triangles"]["size"] == pytest.approx(100 * 12 / 22)
    assert "cage-triangles" in examine(*triangulated(*grid(4)), line(4, 1, row=2))[0]


def test_a_crease_is_needless_only_where_it_is_flat(examine):
    points, faces = grid(6, bumps=0)
    points[:, 2] = np.maximum(points[:, 1] - 4, 0)
    found = examine(points, faces, line(6, 3, row=1) + line(6, 3, row=4), CORNERED)[0]
    assert list(found) == ["cage-crease-flat"] and found["cage-crease-flat"]["size"] == 6
    assert found["cage-crease-flat"]["where"]["position"][1] < 2


def test_nearly_infinite_sharpness_is_found_only_where_it_costs(examine):
    edges = {tuple(sorted(pair)) for face in CUBE[1] for pair in zip(face, face[1:] + face[:1], strict=True)}
    assert examine(*CUBE, [(*edge, 10) for edge in edges]) == ({}, [])
    assert examine(*grid(4), line(4, 8, row=2), CORNERED) == ({}, [])
    assert examine(*CUBE, [(*edge, 8) for edge in edges])[0]["cage-crease-too-sharp"]["size"] > 90


def test_sharpness_that_varies_along_a_crease_is_found(examine):
    found = examine(*grid(4), line(4, [3, 4, 3, 4], row=2), CORNERED)[0]
    assert list(found) == ["cage-crease-uneven"] and found["cage-crease-uneven"]["where"]["triangles"] == 16


def test_creases_on_a_border_get_a_warning(examine):
    found, (warning,) = examine(*grid(3), line(3, 10, row=0))
    assert not found and "3 border edges" in warning
    assert examine(*grid(3), line(3, 10, row=0), "t interpolateboundary 1/0/0 0") == ({}, [])


def test_a_cage_behind_its_triangles_is_examined(tmp_path, capsys):
    mesh = cage(*star(24))
    stand_in = replace(subdivide(mesh, 1, limit=True), cage=Cage(mesh))
    written(Scene(nodes=(Node(mesh=0),), meshes=(stand_in,)), tmp_path / "cage.glb")
    assert run(["doctor", str(tmp_path / "cage.glb"), "--json"]) == 1
    (finding,) = json.loads(capsys.readouterr().out)["findings"]
    assert (finding["code"], finding["size"], finding["where"]["triangles"]) == ("cage-valence", 24, 192)


def test_real_cages(corpus, capsys):
    for name, codes in (("bigguy", []), ("spot", []), ("osd_pole64", ["cage-valence"])):
        run(["doctor", str(corpus / "subd" / "cages" / f"{name}.obj"), "--json"])
        found = json.loads(capsys.readouterr().out)["findings"]
        assert [each["code"] for each in found if each["code"].startswith("cage")] == codes


def test_the_normals_of_a_stated_cage_are_not_judged(examine):
    fine = subdivide(
        cage(*CUBE, [(a, b, 10) for face in CUBE[1] for a, b in zip(face, np.roll(face, 1), strict=True)]), 1
    )
    points, quads = fine.positions, fine.corners.reshape(-1, 4)
    normals = "".join("vn {} {} {}\n".format(*point) for point in points)
    smoothed = normals + "".join("f " + " ".join(f"{each}//{each}" for each in quad + 1) + "\n" for quad in quads)
    assert "smoothing-gradient" in examine(points, [], tag=smoothed)[0]
    assert "smoothing-gradient" not in examine(points, [], [(0, 8, 2)], smoothed)[0]
