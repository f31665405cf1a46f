// A flipbook's frame: white smoke's brightness under a sun from the upper left and an even sky, and its opacity.

var<uniform> body: Body;
var lit: texture_storage_2d<rgba16float, write>;

const TOWARD_SUN = vec3f(-0.48, 0.64, 0.6);
// So that the brightest billows are nearly white.
const SUN = 3.3;
const SKY = 0.36;

@compute @workgroup_size(8, 8)
fn relight(@builtin(global_invocation_id) at: vec3u) {
    let size = textureDimensions(lit);
    if all(at.xy < size) {
        let place = (vec2f(at.xy) + 0.5) / vec2f(size) * body.size;
        let width = body.size.y / f32(size.y);
        let shown = shown_at(body, place, width, TOWARD_SUN);
        textureStore(lit, at.xy, vec4f(SUN * shown.sun + SKY * shown.sky, 1.0 - exp(-optical_depth(body, place, width)), 0.0, 0.0));
    }
}
