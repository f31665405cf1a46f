"""An irregular mesh of a height field, from which no sample is further than a bound."""
