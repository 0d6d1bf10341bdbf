"""What qdebug knows about the made-up SDKs."""

from qdebug.sdks.markers.carrier import Carrier
from qdebug.sdks.markers.marker import from_label, write_carried
from qdebug.sdks.reading.builder import Builder, Callee
from qdebug.sdks.reading.formulas import angle
from qdebug.sdks.sdk import DeviceClass, Devices, Route, Sdk, Unsupported


class Toy(Sdk):
    name, title, circuit_class = "toy", "Toy", "Circuit"
    declares_qubits = True
    devices = Devices(
        (DeviceClass("toy", "Simulator", "run"), DeviceClass("toy_cloud", "Cloud", "run")), local=("toy",)
    )
    routes = {"": Route("Toy's own simulator")}

    def qubits_of(self, circuit):
        return list(range(circuit.width))

    def read(self, circuit):
        builder = Builder("Toy circuit")
        names = builder.declare_qubits(circuit.width)
        for name, qubits, values in circuit.steps:
            operands = [names[qubit] for qubit in qubits]
            if name == "note":
                write_carried(from_label(values[0]), builder, operands, big_endian=self.big_endian)
            elif name.lstrip("c") in ("h", "x", "p", "rz"):
                builder.call(Callee(name, tuple(map(angle, values))), operands)
            else:
                raise Unsupported(f"`{name}` is a step that qdebug does not know")
        return builder.finish()

    def carrier(self):
        return ToyCarrier(self)

    def spelling(self):
        from toy_folder.spelling import ToySpelling

        return ToySpelling()

    def writers(self):
        from toy_folder.write import ToyWriter

        return {self.name: ToyWriter}


class ToyCarrier(Carrier):
    def append(self, circuit, marker, targets):
        circuit.add("note", targets, marker.text)

    def carried_in(self, circuit):
        return [from_label(values[0]) for name, _, values in circuit.steps if name == "note"]

    def strip(self, circuit):
        stripped = type(circuit)(circuit.width)
        stripped.steps = [step for step in circuit.steps if step[0] != "note"]
        return stripped


class Bare(Sdk):
    name, title, circuit_class = "bare", "Bare", "Gates"
    devices = Devices(())

    def qubits_of(self, circuit):
        return sorted({qubit for _, qubits in circuit.pairs for qubit in qubits})

    def read(self, circuit):
        builder, qubits = Builder("Bare circuit"), self.qubits_of(circuit)
        names = dict(zip(qubits, builder.declare_qubits(len(qubits)), strict=True))
        for name, operands in circuit.pairs:
            # A careless reader, for the test that a carrier's assertions are still not lost.
            if not name.startswith("assert-"):
                builder.call(Callee(name), [names[qubit] for qubit in operands])
        return builder.finish()
