// Fills the atlas. Its aerial perspective is laid out by direction, not by the camera's frustum, so that it serves any
// point and outlasts any turn of the camera. The sky view is the same march, at more headings, kept only at its end.

var written: texture_storage_2d<rgba16float, write>;

fn store_veil(texel: vec2u, sum: Gathered) {
    let scale = air.gain / max(air_opacity(sum.depth), vec3f(1e-30));
    textureStore(written, texel, vec4f(sum.broad * scale, 1.0));
    textureStore(written, texel + vec2u(0u, AIR_VIEW_ROWS), vec4f(sum.forward * scale, 1.0));
}

@compute @workgroup_size(8, 8)
fn march_views(@builtin(global_invocation_id) at: vec3u) {
    let is_aerial = at.x < AIR_AERIAL_COLUMNS;
    let column = select(f32(at.x - AIR_AERIAL_COLUMNS) / (AIR_SKY_COLUMNS - 1), f32(at.x) / (AIR_AERIAL_COLUMNS - 1), is_aerial);
    let is_grounded = at.y >= AIR_VIEW_ROWS / 2;
    let root = (abs(f32(at.y) + 0.5 - f32(AIR_VIEW_ROWS / 2)) - 0.5) / f32(AIR_VIEW_ROWS / 2 - 1);
    let limits = air_limits(air.table_height);
    let angle = mix(limits.x, select(limits.y, 0.0, is_grounded), root * root);
    let heading = vec2f(sin(angle), -cos(angle));
    let nearness = heading.y * air.toward_sun.y + heading.x * length(air.toward_sun.xz) * (1.0 - 2.0 * column * column);
    let sight = Sight(air_ray(air.table_height, heading, is_grounded), air.table_height, air.toward_sun.y, nearness);
    let spacing = air_spacing(sight.ray);
    var sum: Gathered;
    var near = 0.0;
    for (var slice = 0u; slice < AIR_AERIAL_SLICES; slice++) {
        // The first is a sliver, which gives the air at the ray's start.
        let far = max(air_distance_at(spacing, f32(slice) / (AIR_AERIAL_SLICES - 1)), 1e-4 * sight.ray.length);
        sum = marched(sum, sight, near, far);
        near = far;
        if is_aerial {
            store_veil(vec2u(slice * AIR_AERIAL_COLUMNS + at.x, at.y), sum);
        }
        if at.x == 0u {
            textureStore(written, vec2u(AIR_EXTINCTION_LEFT + slice, at.y), vec4f(sum.depth / far * AIR_DEPTH, 1.0));
        }
    }
    if !is_aerial {
        store_veil(vec2u(AIR_SKY_LEFT + at.x - AIR_AERIAL_COLUMNS, at.y), sum);
    }
}

// What shading needs of the two tables that do not follow the camera.
@compute @workgroup_size(8, 8)
fn copy_lasting(@builtin(global_invocation_id) at: vec3u) {
    textureStore(written, at.xy + vec2u(0u, AIR_DEPTH_TOP), textureLoad(depths, at.xy, 0));
    if at.y == 0u && at.x < AIR_BOUNCE_COLUMNS {
        let light = textureLoad(bounces, at.xy, MEAN, 0) + log2(max(4.0 * PI * textureLoad(bounces, at.xy, FALLING, 0), vec4f(1e-6)));
        textureStore(written, vec2u(AIR_DEPTH_COLUMNS + at.x, AIR_DEPTH_TOP), light);
    }
}
