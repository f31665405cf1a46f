"""Maps as files of their own: which ones, under what names, packed how, and in what format."""
