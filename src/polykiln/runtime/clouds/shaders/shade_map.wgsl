// The map of the clouds' shadows faces the sun. Its texels are finest round the ground under the camera.

// It is about even within the first, in metres, and then widens to reach sinh of the second times as far.
const CLOUD_SHADE_CORE = 2000.0;
const CLOUD_SHADE_SPREAD = 4.2;
// A low sun sees the ground foreshortened, so the map is squeezed to match, but no more than this: hills must fit too.
const CLOUD_SHADE_FLATTEST = 0.15;

// As `shade_side` in layouts.py.
fn cloud_shade_side() -> f32 {
    return f32(clamp(max(frame.size.x, frame.size.y) / 16u * 8u, CLOUD_SHADE_LEAST, CLOUD_SHADE_MOST));
}

// Two texels under the map say where the layer is. They spare shading a uniform.
fn cloud_shade_header() -> vec2i {
    return vec2i(0, i32(cloud_shade_side()));
}

fn cloud_shade_axes() -> mat2x3f {
    let right = normalize(vec3f(frame.toward_sun.z + 1e-9, 0.0, -frame.toward_sun.x));
    return mat2x3f(right, cross(frame.toward_sun, right));
}

fn cloud_shade_core() -> vec2f {
    return CLOUD_SHADE_CORE * vec2f(1.0, max(frame.toward_sun.y, CLOUD_SHADE_FLATTEST));
}

// From -1 to 1, for a position relative to the ground under the camera.
fn cloud_shade_point(position: vec3f) -> vec2f {
    let across = position * cloud_shade_axes() / cloud_shade_core();
    return sign(across) * log(abs(across) + sqrt(across * across + 1.0)) / CLOUD_SHADE_SPREAD;
}
