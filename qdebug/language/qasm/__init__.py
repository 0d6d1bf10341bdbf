"""The OpenQASM 2 and 3 front end. Start at `qdebug.language.qasm.frontend`."""
