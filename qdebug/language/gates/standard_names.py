"""The built-in include files, and the gate names in them. Other tools refuse a program that reuses such a name."""

STANDARD_LIBRARIES = ("qelib1.inc", "stdgates.inc")
# A file of one of these names is read if there is one, as people change them.
QUANTINUUM_LIBRARIES = ("hqslib1.inc", "hqslib1_dev.inc")
BUILT_IN_LIBRARIES = STANDARD_LIBRARIES + QUANTINUUM_LIBRARIES
# Braket's feed-forward statements, which are written like gates, with their parameters.
FEED_FORWARD = {"measure_ff": ("key",), "cc_prx": ("theta", "phi", "key")}

_STDGATES = "p x y z h s sdg t tdg sx rx ry rz cx cy cz cp crx cry crz ch swap ccx cswap cu phase cphase id u1 u2 u3"
_QELIB1 = "u3 u2 u1 cx id x y z h s sdg t tdg rx ry rz cz cy ch ccx crz cu1 cu3"
# Qiskit's longer `qelib1.inc` declares these too.
QELIB1_EXTENSIONS = "u0 u p sx sxdg swap cswap crx cry cp csx cu rxx rzz rccx rc3x c3x c3sqrtx c4x"

STANDARD_NAMES = {
    2: frozenset({"U", "CX", *_QELIB1.split(), *QELIB1_EXTENSIONS.split()}),
    3: frozenset({"U", "CX", *_STDGATES.split()}),
}
