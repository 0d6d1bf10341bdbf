"""From tokens to statements. `statements.Parser` joins the parts, which share one `Cursor`."""
