"""Renderings of results: text, JSON, SARIF, JUnit and HTML.

`formats` has what they share. Every other part is named for the results that it renders.
"""
