// The same bits as chance.py gives.

fn mixed_word(word: u32) -> u32 {
    let once = (word ^ (word >> 16u)) * 0x85EBCA6Bu;
    let twice = (once ^ (once >> 13u)) * 0xC2B2AE35u;
    return twice ^ (twice >> 16u);
}

fn random_word(seed: u32, draw: u32) -> u32 {
    return mixed_word(seed ^ mixed_word((draw + 1u) * 0x9E3779B9u));
}

fn random_share(seed: u32, draw: u32) -> f32 {
    return f32(random_word(seed, draw) >> 8u) / 16777216.0;
}
