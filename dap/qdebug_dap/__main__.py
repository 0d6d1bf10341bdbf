from qdebug_dap.main import main

main()
