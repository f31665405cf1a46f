// Answers questions about the air. Each is a direction and a distance, and each answer is two colours.

var panorama_sampler: sampler;
var<storage, read> questions: array<vec4f>;
var<storage, read_write> answers: array<vec4f>;

@compute @workgroup_size(64)
fn ask_sky(@builtin(global_invocation_id) at: vec3u) {
    let sight = air_sight(air.height, questions[at.x].xyz);
    answers[2u * at.x] = vec4f(air_clear_sky(sight), 0.0);
    answers[2u * at.x + 1u] = vec4f(select(air_backdrop(sight).transmittance, vec3f(), sight.ray.is_grounded), 0.0);
}

@compute @workgroup_size(64)
fn ask_haze(@builtin(global_invocation_id) at: vec3u) {
    let haze = air_haze(air_sight(air.height, questions[at.x].xyz), questions[at.x].w);
    answers[2u * at.x] = vec4f(haze.added, 0.0);
    answers[2u * at.x + 1u] = vec4f(haze.transmittance, 0.0);
}

// The distance is a height here.
@compute @workgroup_size(64)
fn ask_transmittance(@builtin(global_invocation_id) at: vec3u) {
    answers[2u * at.x + 1u] = vec4f(exp(-air_depth_to_space(questions[at.x].w, questions[at.x].y)), 0.0);
}
