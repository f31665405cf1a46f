// The map of the clouds' shadows faces the sun. Its texels are finest round the ground under the camera.

var<uniform> cloud_shade: CloudShade;

// It is about even within the first, in metres, and then widens to reach sinh of the second times as far.
const CLOUD_SHADE_CORE = 2000.0;
const CLOUD_SHADE_SPREAD = 4.2;

// From -1 to 1.
fn cloud_shade_point(position: vec3f) -> vec2f {
    let across = vec4f(position, 1.0) * cloud_shade.across_from_world / CLOUD_SHADE_CORE;
    return sign(across) * log(abs(across) + sqrt(across * across + 1.0)) / CLOUD_SHADE_SPREAD;
}
