"""The checks made before a program runs. `statements.Checker` joins the parts, which share one `Context`."""
