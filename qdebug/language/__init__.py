"""What a program is: source text, gates, the checked tree, and OpenQASM."""
