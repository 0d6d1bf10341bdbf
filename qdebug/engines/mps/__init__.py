"""Matrix product states in numpy: wide circuits with little entanglement across any cut."""
