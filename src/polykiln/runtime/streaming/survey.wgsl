// Asks for the tiles that shading reads, at the very points that it shades.

var<uniform> frame: Frame;
var<uniform> sparseness: Sparseness;
var<storage, read_write> wanted_tiles: array<atomic<u32>>;

// A tile is read once the ideal level passes its parent's. The next finer one is asked for too, ahead of its need.
fn ask_for(slot: Slot, footprint: Footprint) {
    if !is_tiled(slot.image) {
        return;
    }
    let spot = spot_in(slot, footprint);
    let ideal = level_for(spot);
    for (var level = min(i32(ceil(ideal)) + 1, finest_level(slot.image)); level > 0; level--) {
        let urgency = bitcast<u32>(exp2(ideal - f32(level - 1)));
        let page = tile_page(slot.image, spot.uv, level);
        // Whoever asked for more has seen to its parents.
        if atomicLoad(&wanted_tiles[page]) >= urgency {
            break;
        }
        atomicMax(&wanted_tiles[page], urgency);
    }
}

@compute @workgroup_size(8, 8)
fn survey(@builtin(global_invocation_id) at: vec3u) {
    let pixel = sparseness.first_pixel + sparseness.stride * at.xy;
    if any(pixel >= frame.size) {
        return;
    }
    var shown: array<vec2u, SAMPLES>;
    for (var sample = 0u; sample < SAMPLES; sample++) {
        shown[sample] = fragment_at(pixel, sample);
    }
    for (var sample = 0u; sample < sparseness.samples; sample++) {
        let fragment = shown[sample];
        var samples = 0u;
        for (var other = 0u; other < SAMPLES; other++) {
            samples |= u32(all(shown[other] == fragment)) << other;
        }
        if fragment.x == 0u || firstTrailingBit(samples) != sample {
            continue;
        }
        let record = record_of(fragment.x, fragment.y);
        let offset = select(sample_offset(sample), vec2f(0.5), samples == (1u << SAMPLES) - 1u);
        let footprint = surface_at(record, fragment.y, vec2f(pixel) + offset).footprint;
        let material = &materials[record.material];
        ask_for((*material).base_color_texture, footprint);
        ask_for((*material).metallic_roughness_texture, footprint);
        ask_for((*material).normal_texture, footprint);
        ask_for((*material).occlusion_texture, footprint);
        ask_for((*material).emissive_texture, footprint);
    }
}
