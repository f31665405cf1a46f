// Culls patches, splits those that no pattern is fine enough for, and counts what each rate would cost.

var<uniform> frame: Frame;
// How many splits the tiles that this dispatch makes have had.
var<uniform> splits: vec4u;

const SPLIT_SEGMENTS = 1u << SPLIT_LEVEL;
const CHILDREN = SPLIT_SEGMENTS * SPLIT_SEGMENTS;

fn is_seen(a: vec3f, b: vec3f, c: vec3f, margin: f32) -> bool {
    var seen = distance_outside(a, b, c) <= margin;
    for (var number = 0u; number < frame.cascade_count; number++) {
        let matrix = frame.cascades[number].clip_from_world;
        let first = (vec4f(a, 1.0) * matrix).xy;
        let second = (vec4f(b, 1.0) * matrix).xy;
        let third = (vec4f(c, 1.0) * matrix).xy;
        let reach = vec2f(1.0 + margin * length(matrix[0].xyz));
        seen = seen || (all(min(first, min(second, third)) <= reach) && all(max(first, max(second, third)) >= -reach));
    }
    return seen;
}

fn count_costs(tile: Tile) {
    let instance = &instances[tile.instance];
    var before = vec2u();
    for (var rate = first_rate(tile); rate <= min(rate_limit(tile), LAST_RATE); rate++) {
        let pattern = pattern_of(pattern_number(tile, (*instance).pin, rate));
        let cost = select(vec2u(), vec2u(pattern.point_count, pattern.triangle_count), rate < rate_limit(tile));
        if any(cost != before) {
            atomicAdd(&tally.vertices[rate], cost.x - before.x);
            atomicAdd(&tally.triangles[rate], cost.y - before.y);
        }
        before = cost;
    }
}

// It exists at the rates below `limit`.
fn admit(unrated: Tile, limit: u32) {
    var tile = unrated;
    var points: array<vec2u, 3>;
    var corners: array<vec3f, 3>;
    for (var corner = 0u; corner < 3u; corner++) {
        points[corner] = point_in(tile.origin, tile.is_inverted, corner_point(corner) >> vec2u(tile.depth));
        corners[corner] = flat_point(tile, points[corner]);
    }
    let inside = gauge_of(tile.instance, tile.patch_number, INSIDE);
    // A part's corners may still be growing out of its neighbours', and displacement that fades moves under a pixel.
    let slack = select(0.0, 2.0 * inside.reach / f32(1u << tile.depth), tile.depth > 0u) + 2.0 * length(corners[0]) / sight.sharpness;
    if !is_seen(corners[0], corners[1], corners[2], 1.5 * inside.margin + slack) {
        return;
    }
    var whole_from = 0u;
    var to_border = 3e38;
    for (var number = 0u; number <= INSIDE; number++) {
        let ends = edge_ends(number);
        var gauge = inside;
        var distances: Distances;
        if number == INSIDE {
            distances = distances_to_triangle(corners[0], corners[1], corners[2], to_border);
        } else {
            gauge = gauge_of(tile.instance, tile.patch_number, edge_under((points[ends.x] + points[ends.y]) / 2u));
            distances = distances_to_edge(corners[ends.x], corners[ends.y]);
            to_border = min(to_border, distances.direct);
        }
        var rates = rates_needing(gauge, tile.depth + PATTERN_LEVEL, distances);
        whole_from = max(whole_from, rates);
        var needs = 0u;
        for (var level = u32(PATTERN_LEVEL); level > 0u; level--) {
            rates = max(rates, rates_needing(gauge, tile.depth + level - 1u, distances));
            needs = needs << 8u | rates;
        }
        tile.needs[number] = needs;
    }
    let pin = instances[tile.instance].pin;
    if pin > 0u {
        for (whole_from = 0u; pinned_segments(pin, whole_from) > 1u << (PATTERN_LEVEL + tile.depth); whole_from++) {}
    }
    tile.rates = min(whole_from, limit) | limit << 16u;
    if first_rate(tile) > 0u {
        atomicAdd(&tally.splitting[splits.x][first_rate(tile)], 1u);
    }
    count_costs(tile);
    tiles[tiles_before(splits.x) + atomicAdd(&tally.tiles[splits.x], 1u)] = tile;
}

fn instance_of(root: u32) -> u32 {
    var low = 0u;
    var high = sight.instance_count;
    while high - low > 1u {
        let middle = (low + high) / 2u;
        let is_before = root < instances[middle].first_root;
        low = select(middle, low, is_before);
        high = select(high, middle, is_before);
    }
    return low;
}

@compute @workgroup_size(64)
fn start(@builtin(global_invocation_id) at: vec3u, @builtin(num_workgroups) groups: vec3u) {
    for (var root = at.x; root < sight.root_count; root += 64u * groups.x) {
        var tile: Tile;
        tile.instance = instance_of(root);
        let instance = &instances[tile.instance];
        tile.patch_number = (*instance).first_patch + root - (*instance).first_root;
        if (*instance).stream == NOWHERE || (patches[tile.patch_number].flags & IS_HIDDEN) != 0u {
            continue;
        }
        var corners: array<vec3f, 3>;
        for (var corner = 0u; corner < 3u; corner++) {
            let spot = spot_at(owner_of(Place(tile.instance, tile.patch_number, corner_point(corner))), 0.0);
            corners[corner] = point_by((*instance).world_from_mesh, spot.footing.position + spot.offset);
        }
        tile.a = corners[0];
        tile.b = corners[1];
        tile.c = corners[2];
        admit(tile, RATES);
    }
}

// The highest rate whose splits all fit, leaving some room to the rounds that follow.
fn affordable_rate(room: u32) -> u32 {
    var rate = LAST_RATE;
    var count = 0u;
    for (; rate > 0u; rate--) {
        count += atomicLoad(&tally.splitting[splits.x - 1u][rate]);
        if count > (room - room / 4u) / CHILDREN {
            break;
        }
    }
    return rate;
}

@compute @workgroup_size(64)
fn split(@builtin(global_invocation_id) at: vec3u, @builtin(num_workgroups) groups: vec3u) {
    let first = tiles_before(splits.x - 1u);
    let count = atomicLoad(&tally.tiles[splits.x - 1u]);
    if at.x >= count * CHILDREN {
        return;
    }
    let least_rate = max(affordable_rate(sight.tile_room - first - count), atomicLoad(&tally.least_rate));
    if at.x == 0u {
        atomicMax(&tally.least_rate, least_rate);
    }
    for (var number = at.x; number < count * CHILDREN; number += 64u * groups.x) {
        var tile = tiles[first + number / CHILDREN];
        if first_rate(tile) > least_rate {
            let row = u32(sqrt(f32(number % CHILDREN) + 0.5));
            let column = number % CHILDREN - row * row;
            tile.depth += SPLIT_LEVEL;
            tile.origin = point_in(tile.origin, tile.is_inverted, vec2u(row, column / 2u) << vec2u(ONE_BITS - tile.depth));
            tile.is_inverted ^= column & 1u;
            admit(tile, first_rate(tile));
        }
    }
}
