// A material's Ptex textures, through their mips.

var<storage, read> ptex_words: array<u32>;

fn ptex_word(at: u32) -> u32 {
    return ptex_words[at];
}

fn ptex_texel(level: PtexLevel, number: u32) -> vec4f {
    return unpack4x8unorm(ptex_words[level.texels_at + number]);
}

fn sample_ptex(start: u32, footprint: Footprint) -> vec4f {
    let face = ptex_face(start, footprint.uvs.zw);
    let lengths_at = start + PTEX_HEADER_WORDS + PTEX_FACE_WORDS * face + 8u;
    let lengths = bitcast<vec2f>(vec2u(ptex_word(lengths_at), ptex_word(lengths_at + 1u)));
    let width = max(length(footprint.across.zw * lengths), length(footprint.down.zw * lengths));
    let mip = min(log2(clamp(width, 1.0, 1e9)), f32(ptex_word(start + 1u) - 1u));
    var value = vec4f();
    for (var number = floor(mip); number < mip + 1.0; number += 1.0) {
        let share = 1.0 - abs(number - mip);
        value += share * ptex_filtered(ptex_level(start, u32(number), 4u), face, ptex_place(footprint.uvs.zw));
    }
    return saturate(value);
}
