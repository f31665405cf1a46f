// The first phase puts off what the last frame hid. The second tests that against what the first has drawn.

var<storage, read> pyramid: array<u32>;

fn is_hidden(sphere: vec4f) -> bool {
    var clip_from_world = frame.clip_from_world;
    if turn.phase == 0u {
        clip_from_world = cut.earlier_clip_from_world;
    }
    let depth = dot(vec4f(sphere.xyz, 1.0), clip_from_world[3]) - 1.001 * sphere.w;
    if depth <= frame.near {
        return false;
    }
    let box = clamp(pixel_box(clip_from_world, frame.size, sphere), vec4f(), vec2f(frame.size - 1u).xyxy);
    let cells = vec4u(box) / PYRAMID_CELL;
    let level = min(firstLeadingBit(max(cells.z - cells.x, cells.w - cells.y) | 3u) - 1u, PYRAMID_LEVELS - 1u);
    let span = cells >> vec4u(level);
    let own = ~bitcast<u32>(1.0001 * frame.near / depth);
    for (var row = span.y; row <= span.w; row++) {
        for (var column = span.x; column <= span.z; column++) {
            if pyramid[cut.pyramid[level].x + row * cut.pyramid[level].y + column] >= own {
                return false;
            }
        }
    }
    return true;
}
