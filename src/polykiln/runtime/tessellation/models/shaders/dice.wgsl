// Writes the tiles' vertices.

var<uniform> choice: Choice;

const GROUP_SIZE = 64u;

struct Sample {
    position: vec3f,
    weights: vec3f,
    normal: vec3f,
    tangent: vec4f,
    uvs: vec4f,
}

// Displacement fades out as all of it comes to less than the error allowed.
fn strength_at(instance_number: u32, base: vec3f) -> f32 {
    let instance = &instances[instance_number];
    let far = max(length(point_by((*instance).world_from_mesh, base)), 1e-30);
    let fading = saturate((*instance).amplitude * (*instance).scale * sight.sharpness / far - 0.5);
    return select(1.0, fading, (*instance).pin == 0u && ((*instance).surface == SURFACE_DISPLACED || (*instance).surface == SURFACE_LIMIT));
}

// Half a segment of the lattice as it has grown here. Slopes taken over less would be noise that no vertex follows.
fn slope_step(place: Place, distances: Distances) -> f32 {
    let pin = instances[place.instance].pin;
    if pin > 0u {
        return 0.5 / f32(pinned_segments(pin, choice.rate));
    }
    let gauge = gauge_of(place.instance, place.patch_number, INSIDE);
    var level = 1.0;
    for (var depth = 0u; depth < gauge.depth; depth++) {
        level += growth(gauge, depth, distances, choice.lowering);
    }
    return exp2(-level);
}

// Kept within the patch, since what lies beyond it in the map may be another chart.
fn nudged(place: Place, turn: u32, step: f32) -> Place {
    let direction = select(vec3f(-1.0, 1.0, 0.0), vec3f(-1.0, 0.0, 1.0), turn > 1u) * select(step, -step, (turn & 1u) == 1u);
    let weights = max(weights_of(share_of(place.point)) + direction, vec3f());
    let point = vec2u(vec2f(weights.y + weights.z, weights.z) * (f32(ONE) / (weights.x + weights.y + weights.z)));
    return Place(place.instance, place.patch_number, min(point, vec2u(ONE)));
}

fn sample_at(tile: Tile, point: vec2u, distances: Distances) -> Sample {
    let own = Place(tile.instance, tile.patch_number, point);
    let owner = owner_of(own);
    let has_own_normals = instances[tile.instance].has_own_normals == 1u;
    var sample: Sample;
    var strength: f32;
    var sloped = own;
    var step = 0.0;
    var alongs: mat2x3f;
    var rises: mat2x3f;
    // From one call: the point, its owner's, a pair on either side of it along two edges, then one beside a crease.
    for (var turn = 0u; turn < 7u; turn++) {
        turn = select(turn, 6u, turn == 2u && !has_own_normals);
        var place = own;
        var segment = 0.0;
        if turn == 1u {
            if owner.patch_number == own.patch_number {
                continue;
            }
            place = owner;
        } else if turn == 6u {
            if edge_under(point) == INSIDE || !is_rounded(own) {
                break;
            }
            segment = 2.0 * slope_step(own, distances);
        } else if turn > 1u {
            if turn == 2u {
                step = slope_step(sloped, distances);
            }
            place = nudged(sloped, turn - 2u, step);
        }
        let spot = spot_at(place, segment);
        let footing = spot.footing;
        if turn == 0u {
            sample = Sample(vec3f(), footing.weights, footing.normal, footing.tangent, footing.uvs);
        }
        if turn < 2u {
            strength = strength_at(tile.instance, footing.position);
            sample.position = footing.position + strength * spot.offset;
            // Where the base is smooth across a border, both sides take the owner's slopes.
            if instances[place.instance].layer_count > 0u && dot(unit(footing.normal), unit(sample.normal)) > 0.999 {
                sloped = place;
            }
        } else if turn == 6u {
            sample.normal = footing.normal;
            sample.tangent = footing.tangent;
        } else {
            let sign = select(1.0, -1.0, (turn & 1u) == 1u);
            alongs[turn / 2u - 1u] += sign * footing.position;
            rises[turn / 2u - 1u] += sign * spot.relief;
        }
    }
    if has_own_normals {
        // A map that was fitted to the base's facets smooths them itself. Under any other they are turned to the normals.
        let turning = 1.0 - strength * f32(instances[sloped.instance].is_fitted);
        let normal = unit(sample.normal);
        let slopes = alongs - mat2x3f(normal * dot(normal, alongs[0]), normal * dot(normal, alongs[1])) * turning + rises * strength;
        let is_flipped = (patches[sloped.patch_number].flags & IS_FLIPPED) != 0u;
        sample.normal = unit(cross(unit(slopes[0]), unit(slopes[1])) * select(1.0, -1.0, is_flipped) + 1e-6 * normal);
    }
    return sample;
}

// A point that is still growing lies between its own place and that of the point that it rounds down to.
fn morphed(tile: Tile, start: vec2u) -> Sample {
    var sum: Sample;
    var point = start;
    var remaining = 1.0;
    while remaining > 0.0 {
        let lowest_bit = firstTrailingBit(point.x | point.y | ONE);
        let distances = distances_to_point(flat_point(tile, point));
        var share = 1.0;
        if !is_corner(point) && instances[tile.instance].pin == 0u {
            let gauge = gauge_of(tile.instance, tile.patch_number, edge_under(point));
            share = growth(gauge, ONE_BITS - 1u - lowest_bit, distances, choice.lowering);
        }
        if share > 0.0 {
            let sample = sample_at(tile, point, distances);
            let weight = remaining * share;
            sum.position += weight * sample.position;
            sum.weights += weight * sample.weights;
            sum.normal += weight * sample.normal;
            sum.tangent += weight * sample.tangent;
            sum.uvs += weight * sample.uvs;
            remaining *= 1.0 - share;
        }
        point &= vec2u(~(1u << lowest_bit));
    }
    return sum;
}

fn vertex_of(tile: Tile, number: u32) -> Vertex {
    let pattern = pattern_of(pattern_number(tile, instances[tile.instance].pin, choice.rate));
    let steps = pattern_point(pattern, number) * (ONE >> tile.depth) / pattern.segments;
    let sample = morphed(tile, point_in(tile.origin, tile.is_inverted, steps));
    let corners = corners_of(Place(tile.instance, tile.patch_number, vec2u()));
    let colors = mat3x4f(unpack_color(corners[0].color), unpack_color(corners[1].color), unpack_color(corners[2].color));
    return Vertex(
        sample.position,
        pack_direction(sample.normal),
        pack_tangent(sample.tangent),
        pack_color(max(colors * sample.weights, vec4f())),
        instances[tile.instance].record,
        f32(pattern.segments << tile.depth),
        sample.uvs,
    );
}

// Tiles have from 3 points to 153, so a group for each would leave most threads idle.
@compute @workgroup_size(GROUP_SIZE)
fn dice(@builtin(global_invocation_id) at: vec3u, @builtin(num_workgroups) groups: vec3u) {
    for (var number = at.x; number < choice.vertex_count; number += GROUP_SIZE * groups.x) {
        let own = sight.first_vertex + number;
        let name = vertices[own].record;
        vertices[own] = vertex_of(tiles[name >> POINT_BITS], name & ((1u << POINT_BITS) - 1u));
    }
}
