"""A made-up SDK whose circuits are gates without parameters. They take no attributes and no weak references."""


class Gates:
    __slots__ = ("pairs",)

    def __init__(self, *pairs):
        self.pairs = list(pairs)
