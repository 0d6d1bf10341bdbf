"""The non-zero amplitudes of a state, for reversible logic on superpositions of any width."""
