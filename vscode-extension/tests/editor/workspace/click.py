raise SystemExit("qdebug imported a module from the workspace")
