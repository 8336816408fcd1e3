from graftwork.cli import main

main()
