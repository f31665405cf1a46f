// Where a coat is read: by the mesh's UVs, or on the three planes of its axes, in metres.

struct CoatPlane {
    spot: Spot,
    // How U and V rise along the surface, by the metre.
    rises: mat2x3f,
    weight: f32,
}

// Planes blend over a narrow band, since a wide one would blur them, and each costs a reading.
const PLANE_SHARPNESS = 16.0;
const LEAST_PLANE_WEIGHT = 0.04;

fn plane_by_uvs(surface: Surface) -> CoatPlane {
    let rises = transpose(surface.uvs_from_world);
    let footprint = surface.footprint;
    return CoatPlane(Spot(footprint.uvs.xy, footprint.across.xy, footprint.down.xy), mat2x3f(rises[0], rises[1]), 1.0);
}

// Seen from outside it is never mirrored, and on a wall it stands upright.
fn plane_across(axis: u32, surface: Surface, world_from_mesh: mat3x4f) -> CoatPlane {
    let columns = transpose(world_from_mesh);
    let axes = mat3x3f(unit(columns[0]), unit(columns[1]), unit(columns[2]));
    let facing = surface.normal * axes;
    let powers = pow(abs(facing) + 1e-6, vec3f(PLANE_SHARPNESS));
    let weights = max(powers / dot(powers, vec3f(1.0)) - LEAST_PLANE_WEIGHT, vec3f());
    let side = select(1.0, -1.0, facing[axis] < 0.0);
    var rises = mat2x3f(select(axes[0] * side, -axes[2] * side, axis == 0u), -axes[1]);
    if axis == 1u {
        rises = mat2x3f(axes[0], axes[2] * side);
    }
    let spot = Spot((surface.position - columns[3]) * rises, surface.position_across * rises, surface.position_down * rises);
    return CoatPlane(spot, rises, weights[axis] / dot(weights, vec3f(1.0)));
}

fn repeated(spot: Spot, repeats: vec2f) -> Spot {
    return Spot(spot.uv * repeats, spot.across * repeats, spot.down * repeats);
}
