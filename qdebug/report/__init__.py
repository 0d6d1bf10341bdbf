"""Renderings of results: text, JSON, SARIF, JUnit and HTML."""
