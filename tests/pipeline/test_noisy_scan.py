import numpy as np
import trimesh
from built_assets import blob, build
from scipy.ndimage import map_coordinates


def test_a_noisy_scans_colours_do_not_bleed_between_charts_in_the_first_mip(tmp_path):
    positions, faces = blob(5)
    positions *= 1 + np.random.default_rng(0).normal(0, 0.004, (len(positions), 1))
    colors = np.where(positions[:, 1:2] > 0, (255, 0, 0, 255), (0, 0, 255, 255))
    trimesh.Trimesh(positions, faces, vertex_colors=colors, process=False).export(tmp_path / "scan.ply")
    asset = build(tmp_path / "scan.ply", tmp_path / "out", triangles=1000, texture_size=None, maps="color")
    # Corners include every chart's outline. Those near the painted line are meant to blend.
    heights, uvs = asset.corners()[:, :, 1].ravel(), asset.corners("TEXCOORD_0").reshape(-1, 2)
    heights, uvs = heights[np.abs(heights) > 0.2], uvs[np.abs(heights) > 0.2]
    red = asset.pixels(asset.material["pbrMetallicRoughness"]["baseColorTexture"])[:, :, 0]
    for side in (2048, 1024):
        mip = red.reshape(side, 2048 // side, side, -1).mean(axis=(1, 3))
        sampled = map_coordinates(mip, (uvs[:, ::-1] * side - 0.5).T, order=1, mode="nearest")
        assert np.abs(sampled - 255 * (heights > 0)).max() < 8
