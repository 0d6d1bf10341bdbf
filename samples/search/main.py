"""Searches for 110, and prints what was found most often."""

from grover import search
from qiskit.primitives import StatevectorSampler

import qdebug


def main():
    circuit = search("110")
    qdebug.assert_probability(circuit, range(3), "110", at_least=0.9)
    circuit.measure_all()
    counts = StatevectorSampler().run([circuit]).result()[0].data.meas.get_counts()
    print("found", max(counts, key=counts.get))


if __name__ == "__main__":
    main()
