"""What all renderings are made of: text for a terminal, JSON, and the files that CI services read."""
