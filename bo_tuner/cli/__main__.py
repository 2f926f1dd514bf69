from bo_tuner.cli.app import main

main()
