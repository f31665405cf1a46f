// Where a terrain keeps its heights and its map of shade.
var<storage, read> indices: array<u32>;
