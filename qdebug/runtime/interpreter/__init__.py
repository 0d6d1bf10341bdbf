"""The interpreter, which runs the classical part of a program. Only this package touches its stack."""
