"""The tables, recipes and bakes of all that is made from a few parameters and a seed."""
