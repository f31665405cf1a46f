var<storage, read_write> indices: array<u32>;
var<uniform> first_word: u32;

fn stored_word(address: u32, word: u32) -> u32 {
    return indices[first_word + address + word];
}

fn store_word(address: u32, word: u32, value: u32) {
    indices[first_word + address + word] = value;
}
