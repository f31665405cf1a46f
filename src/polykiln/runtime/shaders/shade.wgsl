// Shades each triangle that a pixel's samples show, once, then its layers from back to front.

var<uniform> frame: Frame;
var<storage, read> layer_heads: array<u32>;
var<storage, read> layer_list: array<Layer>;
var shaded: texture_storage_2d<rgba16float, write>;

const ALL_SAMPLES = (1u << SAMPLES) - 1u;
// Of more layers than fit, the nearest are kept.
const MOST_FRAGMENTS = 16u;
// In a forest nearly every sample shows another leaf. Past this many, one takes the colour of the last.
const MOST_LEAVES = 2u;

// Here a layer's `link` holds only its samples.
var<private> fragments: array<Layer, MOST_FRAGMENTS>;
var<private> fragment_count: u32;

fn gather_solid(pixel: vec2u) {
    for (var sample = 0u; sample < SAMPLES; sample++) {
        let identity = fragment_at(pixel, sample);
        var at = 0u;
        while at < fragment_count && any(vec2u(fragments[at].record, fragments[at].triangle) != identity) {
            at++;
        }
        if at == fragment_count && at >= MOST_LEAVES && is_plant(identity.x) && is_plant(fragments[at - 1u].record) {
            at--;
        }
        if at == fragment_count && identity.x != 0u {
            fragments[at] = Layer(identity.x, identity.y, 0.0, 0u);
            fragment_count++;
        }
        fragments[at].link |= 1u << sample;
    }
}

fn is_behind(one: Layer, other: Layer) -> bool {
    // The list's order is the GPU's, so ties are broken by number.
    return one.depth < other.depth || (one.depth == other.depth && one.record < other.record);
}

fn gather_layers(pixel: vec2u, first: u32) {
    var number = layer_heads[1u + pixel.y * frame.size.x + pixel.x];
    while number != 0u {
        var layer = layer_list[number];
        number = layer.link >> SAMPLES;
        layer.link &= ALL_SAMPLES;
        if fragment_count == MOST_FRAGMENTS {
            if is_behind(layer, fragments[first]) {
                continue;
            }
            fragment_count--;
            for (var at = first; at < fragment_count; at++) {
                fragments[at] = fragments[at + 1u];
            }
        }
        var at = fragment_count;
        for (; at > first && is_behind(layer, fragments[at - 1u]); at--) {
            fragments[at] = fragments[at - 1u];
        }
        fragments[at] = layer;
        fragment_count++;
    }
}

@compute @workgroup_size(8, 8)
fn shade(@builtin(global_invocation_id) at: vec3u) {
    let pixel = at.xy;
    if any(pixel >= frame.size) {
        return;
    }
    gather_solid(pixel);
    let solid_count = fragment_count;
    gather_layers(pixel, solid_count);

    let behind = backdrop(pixel);
    let water = water_at(pixel);
    var colors: array<vec4f, SAMPLES>;
    var afloat: array<vec4f, SAMPLES>;
    var nearness: array<f32, SAMPLES>;
    for (var sample = 0u; sample < SAMPLES; sample++) {
        colors[sample] = vec4f(behind, 0.0);
        nearness[sample] = nearness_at(pixel, sample);
    }
    // It is left at its foot, since lavapipe runs the whole body of a loop once more after a test at its head.
    for (var number = 0u; fragment_count > 0u; number++) {
        let fragment = fragments[number];
        let record = record_of(fragment.record, fragment.triangle);
        var material = materials[record.material];
        if record.character != 0u {
            material = dressed(material, record.character);
        }
        let offset = select(sample_offset(firstTrailingBit(fragment.link)), vec2f(0.5), fragment.link == ALL_SAMPLES);
        var surface = surface_at(record, fragment.triangle, vec2f(pixel) + offset);
        var sighting: Sighting;
        if HAS_PARALLAX && record.drawing == DRAWING_PARALLAX {
            surface = through_relief(surface, record);
        } else if HAS_IMPOSTORS && record.drawing == DRAWING_IMPOSTOR {
            sighting = sight_impostor(surface, record);
            surface = sighting.surface;
        }
        var look: Look;
        if HAS_TERRAIN && (record.drawing == DRAWING_GROUND || record.drawing == DRAWING_CAVE) {
            let found = grounded(surface, record);
            look = found.look;
            surface = found.surface;
        } else {
            look = look_of(material, surface, record.world_from_mesh);
        }
        let lift = select(0.0, surface.footprint.uvs.y, HAS_TERRAIN && record.drawing == DRAWING_CAVE);
        surface.sunlight *= sunlight_over_hills(surface.position + vec3f(0.0, lift, 0.0));
        if record.drawing == DRAWING_IMPOSTOR {
            look.color = material.base_color.rgb * sighting.color;
            look.normal = surface.normal;
            // Coverage stands in for samples along the outline.
            look.alpha = smoothstep(0.25, 0.75, sighting.coverage);
        }
        if record.character != 0u {
            look = with_own_decals(look, surface, record.character);
        }
        look = with_decals(look, surface);
        let color = vec4f(shown(look, surface, record, material.is_unlit == 1u, pixel), 1.0);
        let is_solid = number < solid_count;
        let alpha = select(select(step(0.5, look.alpha), look.alpha, is_lit_mode()), 1.0, is_solid);
        for (var sample = 0u; sample < SAMPLES; sample++) {
            let is_in_front = is_solid || frame.near / surface.depth >= nearness[sample];
            let is_covered = (fragment.link & (1u << sample)) != 0u;
            if is_covered && !is_solid && is_over_water(water, sample, frame.near / surface.depth) {
                afloat[sample] = mix(afloat[sample], color, alpha);
            } else if is_covered && is_in_front {
                colors[sample] = mix(colors[sample], color, alpha);
                nearness[sample] = select(nearness[sample], frame.near / surface.depth, !is_solid && alpha == 1.0);
            }
        }
        if number + 1u == fragment_count {
            break;
        }
    }
    // Tone mapping comes first, or one bright sample would fill its pixel.
    var mean = vec4f();
    for (var sample = 0u; sample < SAMPLES; sample++) {
        let color = colors[sample];
        mean += vec4f(select(color.rgb, tone_mapped(color.rgb), is_lit_mode()), color.a) / SAMPLES;
    }
    textureStore(shaded, pixel, parted_by_water(pixel, water, mean, &colors, &afloat));
}
