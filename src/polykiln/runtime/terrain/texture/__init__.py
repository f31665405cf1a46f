"""A terrain's virtual texture: its layers, composed into pages as the view needs them."""
