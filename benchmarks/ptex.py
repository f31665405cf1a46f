"""Our .ptx files and our filter against the reference Ptex library, in both directions. It needs a C++ compiler."""

import argparse
import itertools
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from harness import SHARED, Targets, print_row

import polykiln
from polykiln.cli.main import run
from polykiln.formats.ptex.cages import has_cage, read_cage
from polykiln.formats.ptex.decoding import decode_ptex
from polykiln.formats.ptex.encoding import encode_ptex
from polykiln.formats.ptex.fitting import grids_on, stated_neighbours
from polykiln.formats.ptex.layout import TEXEL_TYPES, Ptex
from polykiln.formats.reading import read_scene
from polykiln.geometry.ptex.filtering import Filter
from polykiln.geometry.ptex.grids import resized, starts_of
from polykiln.geometry.ptex.neighbours import link_faces
from polykiln.geometry.subdivision.adaptive import analyse, evaluate

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from opensubdiv_oracle import cage
from ptex_files import cut_cube, even_sizes, image_on, mixed_sizes, noise, on_edges, points_at, ptex_on, texel_places


class Library:
    def __init__(self, prefix, folder):
        self.program, source = folder / "peer", Path(__file__).with_name("ptex_peer.cpp")
        paths = f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib"
        subprocess.run(
            ["c++", "-std=c++17", source, "-o", self.program, *paths, "-lPtex", "-lz", "-pthread"], check=True
        )

    def ask(self, *words, data=b""):
        return subprocess.run([self.program, *map(str, words)], input=data, stdout=subprocess.PIPE, check=True).stdout

    def write(self, path, ptex, *, edits=False):
        alpha, (count, channels) = -1 if ptex.alpha is None else ptex.alpha, (len(ptex.log_sizes), ptex.texels.shape[1])
        header = np.int32([not ptex.is_triangles, TEXEL_TYPES.index(ptex.texels.dtype), channels, alpha, count])
        path.unlink(missing_ok=True)
        self.ask("write", path, int(edits), data=header.tobytes() + rows_of(ptex).tobytes() + ptex.texels.tobytes())

    def read(self, path, halvings=0, job="dump"):
        data = self.ask(job, path, halvings)
        is_quads, kind, channels, alpha, count = np.frombuffer(data, np.int32, 5)
        rows = np.frombuffer(data, np.int32, 11 * count, 20).reshape(-1, 11)
        texels = np.frombuffer(data, TEXEL_TYPES[kind], offset=20 + rows.nbytes).reshape(-1, channels)
        alpha = None if alpha < 0 else alpha
        return Ptex(rows[:, :2], texels, rows[:, 2:6], rows[:, 6:10], rows[:, 10] > 0, alpha, not is_quads)

    def filter(self, path, faces, places, job="bilinear"):
        data = self.ask(job, path, data=np.float32(np.c_[faces, places]).tobytes())
        return np.frombuffer(data, np.float32).reshape(len(faces), -1)


def rows_of(ptex):
    return np.int32(np.c_[ptex.log_sizes, ptex.neighbours, ptex.neighbour_edges, ptex.are_subfaces])


def differ(ours, theirs):
    """We hold a constant face at a smaller size."""
    is_same = np.array_equal(resized(ours.log_sizes, ours.texels, theirs.log_sizes), theirs.texels)
    is_same &= np.array_equal(rows_of(ours)[:, 2:], rows_of(theirs)[:, 2:])
    return not (is_same and (ours.alpha, ours.is_triangles) == (theirs.alpha, theirs.is_triangles))


def textures():
    """Each has constant faces, and faces large enough for tiles, of which one is constant."""
    layouts = (1, None), (2, 0), (3, None), (4, 3), (5, 3)
    for seed, (dtype, (channels, alpha), is_triangles) in enumerate(itertools.product(TEXEL_TYPES, layouts, (0, 1))):
        log_sizes = mixed_sizes(cut_cube(), seed, most=6)
        log_sizes[:2] = (9, 8), (2, 13)
        log_sizes = log_sizes[:, [0, 0]] if is_triangles else log_sizes
        texels, starts = noise(log_sizes, channels, dtype, seed), starts_of(log_sizes)
        for first, stop in ((0, starts[1] // 2), starts[3:5], starts[5:7]):
            texels[first:stop] = texels[first]
        ptex = ptex_on(cut_cube(), log_sizes, texels, alpha=alpha, is_triangles=bool(is_triangles))
        if is_triangles:
            ptex.neighbours[:, 3], ptex.neighbour_edges[:, 3], ptex.are_subfaces[:] = -1, 0, False
        yield ptex


def check_files(library, folder, targets):
    ours, theirs, misread, miswritten, gaps = folder / "ours.ptx", folder / "theirs.ptx", [], [], []
    for ptex in textures():
        for edits in (True, False):
            library.write(theirs, ptex, edits=edits)
            read = decode_ptex(theirs.read_bytes())
            is_same = read.metadata["note"] == "last" and np.array_equal(read.metadata["faces"], rows_of(ptex).ravel())
            misread.append(differ(read, ptex) or not is_same)
        values = {"small": np.arange(7, dtype=np.int32), "large": np.arange(7000, dtype=np.int32)}
        ours.write_bytes(encode_ptex(replace(ptex, metadata=values)))
        is_same = all(library.ask("metadata", ours, key) == value.tobytes() for key, value in values.items())
        miswritten.append(differ(ptex, library.read(ours)) or not is_same)
        white = np.iinfo(ptex.texels.dtype).max if ptex.texels.dtype.kind == "u" else 1
        for halvings in range(1, 10):
            one, other = (library.read(path, halvings, "premultiplied").texels for path in (ours, theirs))
            # The library rounds down at every halving, and we round once.
            gaps.append(np.abs(one.astype(float) - other).max() / white * 255 / (1 + halvings))
    targets.at_most(f"of {len(misread)} files that it wrote, we misread", sum(misread), 0)
    targets.at_most(f"of {len(miswritten)} files that we wrote, it misread", sum(miswritten), 0)
    targets.at_most("our reductions from its own, in 8-bit steps for each halving", max(gaps), 1)


def check_filter(library, folder, targets):
    """On noise. At irregular vertices, and between unequal sizes, the two filters differ by design."""
    mesh, path, random = cut_cube(), folder / "noise.ptx", np.random.default_rng(0)
    print_row("Sizes", "Greatest seam: polykiln", "Greatest seam: the library's bilinear filter")
    for name, log_sizes in (("mixed", mixed_sizes(mesh, least=2, most=5)), ("equal", even_sizes(mesh, 4))):
        texels = noise(log_sizes)
        path.write_bytes(encode_ptex(ptex_on(mesh, log_sizes, texels)))
        ours, sides = Filter(image_on(mesh, log_sizes, texels)), on_edges(mesh)
        seam = float(np.abs(ours.at(*sides[0]) - ours.at(*sides[1])).max())
        print_row(name, seam, 255 * float(np.abs(np.subtract(*(library.filter(path, *each) for each in sides))).max()))
        targets.at_most(f"seam between {name} sizes, of 255", seam, 0.01)
    faces, places = random.integers(len(log_sizes), size=100_000), random.random((100_000, 2))
    is_clear = (np.minimum(places, 1 - places) * (1 << log_sizes[faces]) > 0.5).any(axis=1)
    gaps = np.abs(ours.at(faces, places) - 255 * library.filter(path, faces, places))[is_clear]
    targets.at_most("our filter from its own, off the corners of equal faces, of 255", float(gaps.max()), 0.01)


def check_triangles(library, folder, targets):
    """A triangle's texels, as they lie on our three subfaces."""
    mesh, path, log_sizes = cage(np.eye(3), [(0, 1, 2)]), folder / "triangle.ptx", np.int32([[4, 4]])
    borders = np.full((1, 4), -1, np.int32)
    ptex = Ptex(log_sizes, noise(log_sizes, 1, np.float32), borders, 0 * borders, np.zeros(1, bool), is_triangles=True)
    library.write(path, ptex)
    grids = grids_on(decode_ptex(path.read_bytes()), replace(mesh, face_starts=None), 0)[0]
    faces, places = texel_places(grids.log_sizes)
    shifts = np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]]) / 64
    values = [library.filter(path, 0 * faces, points_at(mesh, faces, places + at)[:, 1:], "nearest") for at in shifts]
    gap = 255 * float(np.abs(np.mean(values, axis=0) - grids.texels).max())
    targets.at_most("a triangle's subfaces from its samples, of 255", gap, 0.01)


def check_bake(library, folder, source, targets):
    """The position map of a cage's own limit surface, as the library filters it, against our plans."""
    run(["convert", str(source), str(folder / "high.ply"), "--subdivide", "5", "--limit"])
    polykiln.bake(folder / "high.ply", source, folder, ptex=True, maps=["position"], texture_size=1024, device="cpu")
    mesh, path, random = read_scene(source).meshes[0], folder / f"{source.stem}_position.ptx", np.random.default_rng(0)
    faces = random.integers(len(link_faces(mesh)), size=100_000, dtype=np.int32)
    places = np.float32(random.uniform(-0.05, 1.05, (len(faces), 2)).clip(0, 1))
    gaps = library.filter(path, faces, places) - evaluate(analyse(mesh), mesh.positions, faces, places)[0]
    gaps = np.linalg.norm(gaps, axis=1) / np.linalg.norm(np.ptp(mesh.positions, axis=0))
    targets.at_most("baked positions from the limit surface, of its diagonal: mean", float(gaps.mean()), 1e-4)
    targets.at_most("and at most", float(gaps.max()), 2e-3)


def check_samples(library, folder, targets):
    misread, mislinked = [], []
    for path in sorted(folder.rglob("*.ptx")):
        ours = decode_ptex(path.read_bytes())
        misread.append(differ(ours, library.read(path)))
        if has_cage(ours.metadata):
            faces, edges = stated_neighbours(link_faces(read_cage(ours.metadata)[0]))
            mislinked.append(((faces != ours.neighbours) | (faces >= 0) & (edges != ours.neighbour_edges)).any())
    targets.at_most(f"of {len(misread)} samples, we misread", sum(misread), 0)
    targets.at_most(f"of {len(mislinked)} with cages, we find other neighbours in", sum(mislinked), 0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path, help="Where Ptex is installed: the folder above include and lib.")
    parser.add_argument("--samples", type=Path, help="A folder of others' .ptx files to read too.")
    parser.add_argument("--cage", type=Path, default=SHARED / "corpus/subd/cages/spot.obj")
    arguments, targets = parser.parse_args(), Targets()
    with tempfile.TemporaryDirectory() as name:
        library = Library(arguments.library.resolve(), folder := Path(name))
        for check in (check_files, check_filter, check_triangles):
            check(library, folder, targets)
        check_bake(library, folder, arguments.cage, targets)
        if arguments.samples:
            check_samples(library, arguments.samples, targets)
    targets.finish()


if __name__ == "__main__":
    main()
