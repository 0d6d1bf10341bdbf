"""Translation: a program is lowered to a `Circuit`, which one writer for each target spells out."""
