"""What vendors add to OpenQASM. It is turned into ordinary statements between parsing and checking."""
