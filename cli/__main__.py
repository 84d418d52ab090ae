from specvigil.cli.main import main

main()
