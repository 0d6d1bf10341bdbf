"""Running a program: the interpreter, its trace, the quantum state along it, and its measurement paths."""
