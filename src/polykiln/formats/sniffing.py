"""What a file seems to be from its first bytes, whatever it is called."""

import re

from polykiln.formats.stl import is_binary_stl, is_text_stl

HEAD_BYTES = 4096
_TEXT_START = rb"(?:\xef\xbb\xbf)?\s*"
_MODELS = {
    ".ply": _TEXT_START + rb"(?i:ply)\s",
    ".glb": rb"glTF[\0-\x09]\0\0\0",
    ".gltf": _TEXT_START + rb"\{\s*\"",
    ".fbx": _TEXT_START + rb"(?:Kaydara FBX Binary|;\s*FBX\s|(?:;[^\r\n]*[\r\n]\s*)*FBXHeaderExtension:)",
    ".ptx": rb"Ptex[\0-\x08]\0\0\0",
    ".pkstream": rb"\x89PKS\r\n\x1a\n",
    ".usdc": rb"PXR-USDC",
    ".usda": _TEXT_START + rb"#usda\s",
    ".usdz": rb"(?s)PK\x03\x04.{26}[^\0]{1,255}?(?i:\.usd)",
    ".obj": _TEXT_START + rb"(?:[^\0]*[\r\n])?[ \t]*(?:v[ \t]+[-+.\d]|mtllib[ \t])",
}
_OTHERS = {
    "a Leica point cloud": _TEXT_START + rb"(?:\d+[ \t]*\r?\n){2}(?:(?:[-+.\deE]+[ \t]+){2}[-+.\deE]+[ \t]*\r?\n){4}",
    "a Blender file": rb"BLENDER[-_\d]",
    "a ZIP archive": rb"PK\x03\x04",
    "a gzip archive": rb"\x1f\x8b\x08",
    "a 7-Zip or RAR archive": rb"7z\xbc\xaf|Rar!\x1a",
    "a PNG image": rb"\x89PNG",
    "a JPEG image": rb"\xff\xd8\xff",
    "a PDF document": rb"%PDF-",
    "a Git LFS pointer": rb"version https://git-lfs",
    "a web page": _TEXT_START + rb"(?i:<!doctype html|<html)",
    "an XML document": _TEXT_START + rb"<\?xml",
    "UTF-16 text": rb"\xff\xfe.\0|\xfe\xff\0",
}
_WAYS_OUT = {
    "archive": "Unpack it first.",
    "pointer": "Fetch the real file with 'git lfs pull'.",
    "page": "Download the model again.",
    "text": "Save it as UTF-8.",
}


def model_suffix(head: bytes, size: int) -> str | None:
    """The suffix that suits this content, among those that can be read."""
    if is_binary_stl(head, size):
        return ".stl"
    found = next((suffix for suffix, pattern in _MODELS.items() if re.match(pattern, head)), None)
    return found or (".stl" if is_text_stl(head) else None)


def other_content(head: bytes) -> tuple[str, str | None] | None:
    """What this content is, if it is a well-known kind that cannot be read, and perhaps what to do about it."""
    for kind, pattern in _OTHERS.items():
        if re.match(pattern, head):
            return kind, _WAYS_OUT.get(kind.split()[-1])
    return None
