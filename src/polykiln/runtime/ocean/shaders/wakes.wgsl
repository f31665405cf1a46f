// Kelvin's wakes, by stationary phase, and trails of foam.
// Two waves reach each point in a wake's wedge. Each node of the trail takes the vessel to have run straight on, finds
// when it would have sent them, and adds those that it sent about then. So a wake bends with its path, and may cross itself.

// Each one's place, from its wake's origin, and the vessel's heading there.
var<storage, read> trail_nodes: array<vec4f>;

const TRAIL_SECONDS = (TRAIL_NODES - 3) * NODE_SECONDS;
// In which the foam of a trail thins to a third.
const TRAIL_FADE_SECONDS = 30.0;

fn node_share(seconds_off: f32) -> f32 {
    return 1.0 - smoothstep(0.0, NODE_SECONDS, abs(seconds_off));
}

// The height and the slopes, onward and sideways, at a point so far behind the bow and to one side of it,
// of the wave that left the bow `run` metres ago.
fn kelvin_wave(wake: SeaWake, behind: f32, aside: f32, run: f32, width: f32) -> vec3f {
    let longest = GRAVITY / (wake.speed * wake.speed);
    let away = vec2f(run - behind, aside);
    let distance = max(length(away), 1e-3);
    let phase = longest * run * run / (4.0 * distance);
    let wavenumber = phase / distance;
    // A hull makes no waves much shorter than it is wide, and few that are much longer than it is.
    let made = exp(-0.12 * wavenumber * wake.width) * (1.0 - exp(-wavenumber * wake.width));
    let kept = exp(-wavenumber * wavenumber * width * width / 4.0);
    let spread = pow(1.0 + behind / (4.0 * wake.width), -1.0 / 3.0) * (1.0 - smoothstep(0.3, 1.0, run / wake.speed / TRAIL_SECONDS));
    let amplitude = min(0.26 / longest, 0.22 * wake.width) * made * kept * spread;
    return amplitude * vec3f(cos(phase), sin(phase) * wavenumber * away / distance);
}

fn trail_foam(wake: SeaWake, behind: f32, aside: f32, width: f32) -> f32 {
    let half = wake.width / 2.0;
    let begun = smoothstep(-0.2 * half, half, behind);
    let radius = half * (0.3 + 0.7 * saturate(behind / wake.width)) * sqrt(1.0 + max(behind, 0.0) / (7.0 * wake.width));
    let blurred = sqrt(radius * radius + width * width / 4.0);
    let age = behind / wake.speed;
    let churned = exp(-pow(abs(aside) / blurred, 3.0) * 0.5) * radius / blurred * exp(-age / TRAIL_FADE_SECONDS);
    // The bow's own wave breaks along both arms of the wedge.
    let off_arm = (abs(aside) - 0.3 * behind - 0.3 * half) / (0.3 * half + 0.05 * max(behind, 0.0) + width / 2.0);
    let arms = exp(-off_arm * off_arm - behind / (7.0 * wake.width));
    let vigour = smoothstep(0.1, 0.7, wake.speed * inverseSqrt(GRAVITY * wake.width));
    return begun * vigour * max((0.62 + 0.35 * exp(-age / 3.0)) * churned, 0.85 * arms) * (1.0 - smoothstep(0.6, 1.0, age / TRAIL_SECONDS));
}

fn wake_at(number: u32, place: vec2f, width: f32) -> Eddy {
    let wake = sea.wakes[number];
    var sum: Eddy;
    for (var at = 0u; at < TRAIL_NODES; at++) {
        let node = trail_nodes[number * TRAIL_NODES + at];
        let side = vec2f(-node.w, node.z);
        let onward = dot(place - node.xy, node.zw);
        let aside = dot(place - node.xy, side);
        let own_run = wake.speed * (wake.first_age + f32(at) * NODE_SECONDS);
        let behind = own_run - onward;
        if abs(onward) < wake.speed * NODE_SECONDS && behind > -wake.width {
            sum.foam += node_share(onward / wake.speed) * trail_foam(wake, behind, aside, width);
        }
        let outside = abs(aside) - behind / sqrt(8.0);
        let fringe = 0.3 * wake.width + 0.04 * behind;
        if behind <= 0.0 || outside > 2.5 * fringe {
            continue;
        }
        let root = sqrt(max(behind * behind - 8.0 * aside * aside, 0.0));
        let runs = (3.0 * behind + vec2f(root, -root)) / 2.0;
        for (var family = 0; family < 2; family++) {
            let share = node_share((runs[family] - own_run) / wake.speed);
            if share > 0.0 {
                // The two families meet at the wedge's edge, where the waves are tallest.
                let edge = exp(-pow(max(outside / fringe, 1e-6), 2.0)) * (1.0 - select(0.4, 0.7, family == 0) * root / behind);
                let wave = share * edge * smoothstep(0.0, wake.width, behind) * kelvin_wave(wake, behind, aside, runs[family], width);
                sum.height += wave.x;
                sum.slope += wave.y * node.zw + wave.z * side;
            }
        }
    }
    return sum;
}
