from qiskit import QuantumCircuit


def chain(n):
    part = QuantumCircuit(n)
    for k in range(n - 1):
        part.cx(k, k + 1)
    return part


def main():
    for width in (2, 3):
        qc = QuantumCircuit(width)
        qc.h(0)
        qc.compose(chain(width), inplace=True)
        qc.z(0)
    print("built two chains")


if __name__ == "__main__":
    main()
