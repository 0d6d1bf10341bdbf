"""What to install for a lane at a version. Old releases predate the numpy and Qiskit that pip would give them."""

from __future__ import annotations

import re
from dataclasses import dataclass

from qdebug.comparison.lanes import Lane


@dataclass(frozen=True, slots=True)
class Requirements:
    """`distribution` has the lane's version. `bare` are installed without their dependencies."""

    distribution: str
    packages: tuple[str, ...]
    bare: tuple[str, ...] = ()


def requirements(lane: Lane) -> Requirements:
    release = tuple(map(int, re.findall(r"\d+", lane.version)[:3])) if lane.version else (999,)
    if lane.route == "aer":
        distribution, companions = "qiskit-aer", _for_aer(release)
    elif lane.sdk == "qiskit":
        # Up to 0.25, `qiskit.__version__` was Terra's.
        distribution = "qiskit-terra" if release < (0, 26) else "qiskit"
        companions = ["qiskit-qasm3-import<0.3" if release < (0, 45) else "qiskit-qasm3-import"]
        companions += ["numpy<2"] * (release < (1, 1))
    elif lane.sdk == "cirq":
        distribution, companions = "cirq-core", ["ply", *["numpy<2"] * (release < (1, 5))]
    else:
        distribution, companions = "pyquil", ["setuptools<80"] * (release < (4,))
    pin = f"=={lane.version}" if lane.version else "<5" if lane.sdk == "pyquil" else ""
    # bloqs asks for all of Cirq's vendor packages and for PyQuil, but each half needs only its own SDK.
    return Requirements(distribution, (distribution + pin, *companions), ("bloqs==0.0.2",) * (lane.route == "bloqs"))


def _for_aer(release: tuple[int, ...]) -> list[str]:
    if release < (0, 13):
        return ["qiskit-terra<0.24" if release <= (0, 12, 0) else "qiskit-terra<0.26", "numpy<2"]
    return ["qiskit<1.1", "numpy<2"] if release < (0, 15) else ["qiskit<2"] if release < (0, 17) else []
