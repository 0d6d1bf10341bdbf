"""The made-up service that runs Toy's circuits. A job is a file."""

from pathlib import Path


class Cloud:
    def run(self, circuit):
        Path(circuit.job_file).write_text("a job")
