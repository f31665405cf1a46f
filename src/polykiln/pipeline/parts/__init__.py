"""What becomes of a source's parts before they are reduced: which are kept, cut, merged or held apart."""
