"""The Python entry points. Each is in a module of its own, so that using one does not import the other.

Results are plain data from the layers below `report`. These functions give them their renderings, which is how `print`
and notebooks show a result.
"""
