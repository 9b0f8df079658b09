from lscc_core.cli import main

main()
