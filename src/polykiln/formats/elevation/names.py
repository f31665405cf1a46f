"""What users call the formats, and the ways to store a height."""

RAW_SUFFIXES = (".raw", ".r16", ".r32")
ELEVATION_SUFFIXES = (".tif", ".tiff", ".png", ".webp", ".exr", ".hgt", *RAW_SUFFIXES)

COLOR_ENCODINGS = ("terrain-rgb", "terrarium", "grey")
# With NumPy's names for them. Of two that suit a file equally, the earlier is taken.
RAW_ENCODINGS = {
    "u16le": "<u2",
    "i16le": "<i2",
    "u16be": ">u2",
    "i16be": ">i2",
    "f32le": "<f4",
    "f32be": ">f4",
    "u8": "u1",
}
ENCODINGS = (*COLOR_ENCODINGS, *RAW_ENCODINGS)
