"""The ocean's bands on the GPU, against NumPy's FFT and the CPU twin."""

import numpy as np
import pytest
from scipy.ndimage import maximum_filter

from polykiln.gpu.context import shared_gpu
from polykiln.gpu.programs import program_of
from polykiln.gpu.timers import Commands
from polykiln.synth.ocean.bands import SIDE, live_bands
from polykiln.synth.ocean.settings import Ocean
from polykiln.synth.ocean.simulation import FFT_SHADERS, FIRST_SHIFT_LAYER, Simulation
from polykiln.synth.ocean.twin import Twin

OCEAN = Ocean(seed=5)
LATE = 36_000.3
LINES = """
var<storage, read_write> lines: array<vec4f>;
@compute @workgroup_size(LANES)
fn transform(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    var points: Eight;
    for (var n = 0u; n < 8u; n++) { points[n] = lines[group.x * SIDE + lane + n * LANES]; }
    points = inverse_fft(points, lane);
    for (var n = 0u; n < 8u; n++) { lines[group.x * SIDE + lane + n * LANES] = points[n]; }
}
"""


@pytest.fixture(scope="module")
def layers_at():
    gpu = shared_gpu()
    simulation, commands = Simulation(gpu, live_bands(OCEAN), OCEAN.choppiness, OCEAN.seed), Commands(gpu)

    def run(seconds):
        with commands.frame():
            simulation.run(commands, seconds)
        return [gpu.read_layer(simulation.texture, np.float16, layer).astype(float) for layer in range(5)]

    return run


def error_share(found, wanted):
    return np.abs(found - wanted).max() / np.abs(wanted).max()


def test_the_fft_is_numpys(tmp_path):
    gpu, given = shared_gpu(), np.random.default_rng(0).normal(size=(16, SIDE, 4)).astype(np.float32)
    (tmp_path / "lines.wgsl").write_text(LINES)
    program, lines = program_of(gpu, *FFT_SHADERS, tmp_path / "lines.wgsl"), gpu.buffer("test", given)
    commands = Commands(gpu)
    with commands.frame(), commands.computing("test") as work:
        program.dispatch(work, "transform", program.bind(lines=lines), len(given))
    found = gpu.read(lines, np.complex64, given.size // 2).reshape(-1, SIDE, 2)
    assert error_share(found, np.fft.ifft(given.view(np.complex64).astype(complex), axis=1, norm="forward")) < 1e-5


def test_each_bands_shifts_slopes_and_jacobian_are_numpys_ten_hours_on(layers_at):
    layers, chop = layers_at(LATE), OCEAN.choppiness
    for number, band in enumerate(live_bands(OCEAN)):
        waves = band.amplitudes * np.exp(-2j * np.pi * band.harmonics * LATE / band.seconds)
        (kx, kz), k = band.wave_vectors.T, band.wavenumbers

        def field(factors, band=band, waves=waves):
            grid = np.zeros((SIDE, SIDE), complex)
            grid[band.modes[:, 1], band.modes[:, 0]] = waves * factors
            return np.fft.ifft2(grid, norm="forward").real

        xx, zz, xz = field(-kx * kx / k), field(-kz * kz / k), field(-kx * kz / k)
        along_x = np.dstack([1 + chop * xx, field(1j * kx), chop * xz])
        normals = np.cross(np.dstack([chop * xz, field(1j * kz), 1 + chop * zz]), along_x)
        is_open = normals[..., 1] > 0.3
        assert error_share(layers[number][is_open, :2], -(normals[..., ::2] / normals[..., 1:2])[is_open]) < 2e-3
        assert error_share(layers[number][..., 2] * band.strain, 1 - (1 + xx) * (1 + zz) + xz**2) < 2e-3
        if number < 2:
            shifts = np.dstack([chop * field(1j * kx / k), field(1), chop * field(1j * kz / k)])
            assert error_share(layers[FIRST_SHIFT_LAYER + number][..., :3], shifts) < 2e-3


def test_the_twin_matches_the_low_bands(layers_at):
    layers, texels = layers_at(LATE), np.random.default_rng(0).integers(0, SIDE, (2, 5000))
    for number in range(2):
        twin = Twin(OCEAN)
        twin.bands[1 - number].amplitudes[:] = 0
        places = np.linalg.solve(twin.bands[number].axes, texels / SIDE)
        wanted = layers[FIRST_SHIFT_LAYER + number][texels[1], texels[0], :3]
        assert (twin.shifts(places, LATE).T - wanted).std() < 0.015 * wanted.std()


def test_foam_lingers_and_is_the_same_however_its_time_was_reached(layers_at):
    earlier = layers_at(LATE)[1]
    for seconds in (0.1, 0.4, 0.4, 1.0):
        layers_at(LATE + seconds)
    stepped = layers_at(LATE + 1.5)
    layers_at(LATE + 1.9)
    jumped = layers_at(LATE + 1.5)
    assert all(np.abs(one - other).max() < 0.003 for one, other in zip(stepped, jumped, strict=True))
    was_breaking, later = earlier[..., 2] > 2.5, stepped[1]
    assert later[was_breaking, 2].mean() < 0.5 and later[was_breaking, 3].min() > 1.5
    # Where it has not broken again, it has faded by 0.4 a second.
    was_thickest = (earlier[..., 3] > 3) & (earlier[..., 3] == maximum_filter(earlier[..., 3], 3))
    assert np.median((earlier - later)[was_thickest, 3]) == pytest.approx(0.6, abs=0.05)
