"""Tests written in OpenQASM: subroutines named test…, with settings and expectations in `//%` comments."""
