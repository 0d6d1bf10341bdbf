"""Decision diagrams on mqt.core: wide circuits whose amplitudes repeat."""
