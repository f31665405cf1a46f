// Stands in for the clouds all round the camera, which the sky lays over its panorama.

fn under_dome(radiance: vec3f, direction: vec3f) -> vec3f {
    return radiance;
}
