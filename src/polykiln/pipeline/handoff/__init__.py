"""The finished asset as the files of each format, and as each engine's importer wants it."""
