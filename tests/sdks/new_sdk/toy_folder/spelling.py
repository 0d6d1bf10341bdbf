"""How Python that uses Toy spells circuits and gate calls."""

from qdebug.sdks.spelling import Spelling, words


class ToySpelling(Spelling):
    package, circuit_class = "toy", "Circuit"
    classes = {"Circuit": "circuit"}
    gates = {("h", 0): "h", ("x", 0): "x", ("p", 0): "p", ("x", 1): "cx"}
    gate_methods = words("h x p cx")
    adding_methods, adding_form = words("extend"), "{circuit}.extend({part})"
    angles = {"p": 1}
