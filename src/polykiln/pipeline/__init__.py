"""Options, recipes, stage order and caching."""
