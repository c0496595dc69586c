from imgret.cli.main import main

main(prog_name="imgret")
