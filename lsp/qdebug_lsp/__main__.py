import sys

if not sys.flags.safe_path:
    # `python -m` searches the current folder first, and a workspace's `numpy.py` must not be run.
    del sys.path[0]

from qdebug_lsp.main import main

main()
