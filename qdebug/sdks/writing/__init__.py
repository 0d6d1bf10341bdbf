"""Translation: a program is lowered to a flat circuit, which one writer for each target spells out."""
