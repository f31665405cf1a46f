// A far character, from a picture of which triangle is seen where. Shading then treats it as the mesh, looks and all.

// As impostors.py orders them. Its columns point right, up and towards the viewer.
fn view_axes(column: f32, row: f32) -> mat3x3f {
    let azimuth = column * 2.0 * PI / IMPOSTOR_AZIMUTHS;
    let elevation = (row / (IMPOSTOR_ELEVATIONS - 1) - 0.5) * PI;
    let right = vec3f(cos(azimuth), 0.0, -sin(azimuth));
    let toward = vec3f(cos(elevation) * sin(azimuth), sin(elevation), cos(elevation) * cos(azimuth));
    return mat3x3f(right, cross(toward, right), toward);
}

// In radii. The sun's picture is not the view's, and must not shade it.
const IMPOSTOR_SHADOW_BIAS = 0.12;

fn scan_impostor(task: Task, y: u32) {
    let record = records[task.record];
    let troop = indices[record.character + CHARACTER_TROOP];
    let sphere = sphere_by(record.world_from_mesh, row_at(troop + TROOP_SPHERE));
    let matrix = clip_from_world_of(task.eye);
    let center = vec4f(sphere.xyz, 1.0) * matrix;
    let size = vec2f(size_of(task.eye));
    let rows = mat3x3f(record.world_from_mesh[0].xyz, record.world_from_mesh[1].xyz, record.world_from_mesh[2].xyz);
    let ball_from_world = mat3x3f(cross(rows[1], rows[2]), cross(rows[2], rows[0]), cross(rows[0], rows[1]))
        * (1.0 / (determinant(rows) * float_at(troop + TROOP_SPHERE + 3u)));
    let toward = unit(ball_from_world * select(frame.toward_sun, -sphere.xyz, task.eye == VIEW));
    let column = (round(atan2(toward.x, toward.z + 1e-9) * IMPOSTOR_AZIMUTHS / (2.0 * PI)) + IMPOSTOR_AZIMUTHS) % IMPOSTOR_AZIMUTHS;
    let row = round((asin(clamp(toward.y, -1.0, 1.0)) / PI + 0.5) * (IMPOSTOR_ELEVATIONS - 1));
    let axes = view_axes(column, row);
    let texels = indices[record.character + CHARACTER_IMPOSTOR] + u32(row * IMPOSTOR_AZIMUTHS + column) * IMPOSTOR_SIDE * IMPOSTOR_SIDE;

    // Texels for each pixel across and down, in the plane through the centre.
    let across = matrix[0].xyz * (2.0 * center.w / (size.x * dot(matrix[0].xyz, matrix[0].xyz)));
    let down = matrix[1].xyz * (-2.0 * center.w / (size.y * dot(matrix[1].xyz, matrix[1].xyz)));
    let texels_from_pixels = mat2x2f((ball_from_world * across * axes).xy, (ball_from_world * down * axes).xy) * (IMPOSTOR_SIDE / 2.0);
    let middle = (center.xy / center.w * vec2f(0.5, -0.5) + 0.5) * size;
    let box = pixels_under(task.eye, sphere);
    for (var x = box.x; x < box.z; x++) {
        var triangles = vec4u();
        var nearness = vec4f();
        for (var sample = 0u; sample < sample_count(task.eye); sample++) {
            let place = texels_from_pixels * (vec2f(vec2u(x, y)) + sample_place(task.eye, sample) - middle) + IMPOSTOR_SIDE / 2.0;
            if any(place < vec2f()) || any(place >= vec2f(IMPOSTOR_SIDE)) {
                continue;
            }
            let texel = indices[texels + u32(place.y) * IMPOSTOR_SIDE + u32(place.x)];
            if texel == 0u {
                continue;
            }
            let height = (f32(texel >> (32u - HEIGHT_BITS)) / f32(1u << (HEIGHT_BITS - 1u)) - 1.0) * sphere.w;
            let lit = center.z + (height - IMPOSTOR_SHADOW_BIAS * sphere.w) * length(matrix[2].xyz);
            let page = address_of(indices[troop + TROOP_IMPOSTOR_PAGE] + extractBits(texel, BACK_BITS, IMPOSTOR_PAGE_BITS));
            let own = vec4u(0u, 1u, 2u, 3u) == vec4u(sample);
            triangles = select(triangles, vec4u(page + 2u * extractBits(texel, 0u, BACK_BITS)), own);
            nearness = select(nearness, vec4f(clamp(select(lit, frame.near / (center.w - height), task.eye == VIEW), 1e-30, 1.0)), own);
        }
        if any(nearness > vec4f()) {
            plot(task, triangles, vec2u(x, y), nearness);
        }
    }
}
