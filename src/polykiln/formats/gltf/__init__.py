"""glTF 2.0: the parts that its reader and `formats.glb_writer` are made of."""
