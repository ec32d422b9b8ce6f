from approxsw.cli.main import main

main()
