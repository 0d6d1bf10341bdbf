"""The reader of Quil text. It needs no SDK."""
