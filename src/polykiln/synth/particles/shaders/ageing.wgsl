// What changes over a particle's life.

var<storage, read> emitters: array<Emitter>;

const GROWTH = 1u;
const OPACITY = 2u;
const GLOW = 3u;

fn curve_at(emitter: u32, curve: u32, share: f32) -> f32 {
    let last = emitters[emitter].stop_counts[curve] - 1u;
    let place = saturate(share) * f32(last);
    let stop = u32(place);
    return mix(emitters[emitter].curves[stop][curve], emitters[emitter].curves[min(stop + 1u, last)][curve], fract(place));
}

fn color_at(emitter: u32, share: f32) -> vec3f {
    let last = emitters[emitter].stop_counts.x - 1u;
    let place = saturate(share) * f32(last);
    let stop = u32(place);
    return mix(emitters[emitter].colors[stop].rgb, emitters[emitter].colors[min(stop + 1u, last)].rgb, fract(place));
}

fn radius_at(particle: Particle, age: f32) -> f32 {
    return max(particle.size / 2.0 * curve_at(particle.emitter, GROWTH, age / particle.life), 1e-6);
}
