from qdebug.cli.main import main

main()
