"""A panorama that holds a sun, as a baked sky does."""

import numpy as np

from polykiln.gpu.context import shared_gpu
from polykiln.runtime.environment import Environment
from polykiln.synth.sky.maps import directions_of, solid_angles


def test_its_diffuse_light_follows_lamberts_law_without_mottling():
    gpu, size = shared_gpu(), (256, 128)
    radiance = np.zeros((128, 256, 3), np.float32)
    radiance[50, 70] = np.pi / solid_angles(size)[50]
    diffuse = gpu.read_layer(Environment(gpu, radiance).resources["blurred"].texture, np.float16, layer=6)[
        :, :, 0
    ].astype(float)
    expected = (directions_of((128, 64)) @ directions_of(size)[50, 70]).clip(0)
    # The sum places the sun to within 4 degrees.
    assert np.abs(diffuse - expected).max() < np.radians(4)
    assert np.diff(diffuse - expected, 2, axis=1).std() < 0.005
