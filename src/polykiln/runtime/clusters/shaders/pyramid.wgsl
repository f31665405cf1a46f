// The farthest depth in each cell of the picture, at every size of cell. Bits are inverted, so that zero starts it.

var<uniform> frame: Frame;
var<uniform> cut: Cut;
var depths: texture_depth_multisampled_2d;
var<storage, read> canvas: array<u32>;
var<storage, read_write> pyramid: array<atomic<u32>>;

@compute @workgroup_size(8, 8)
fn build(@builtin(global_invocation_id) at: vec3u) {
    if any(at.xy * PYRAMID_CELL >= frame.size) {
        return;
    }
    var farthest = 0u;
    for (var number = 0u; number < PYRAMID_CELL * PYRAMID_CELL; number++) {
        let pixel = min(at.xy * PYRAMID_CELL + vec2u(number % PYRAMID_CELL, number / PYRAMID_CELL), frame.size - 1u);
        for (var sample = 0u; sample < SAMPLES; sample++) {
            let scanned = canvas[canvas_index(pixel, sample)];
            farthest = max(farthest, ~max(scanned, bitcast<u32>(textureLoad(depths, pixel, sample))));
        }
    }
    // Whoever wrote a farther one carries that upward.
    for (var level = 0u; level < PYRAMID_LEVELS; level++) {
        let cell = at.xy >> vec2u(level);
        if atomicMax(&pyramid[cut.pyramid[level].x + cell.y * cut.pyramid[level].y + cell.x], farthest) >= farthest {
            break;
        }
    }
}
