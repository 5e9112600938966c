from itembank.cli import main

main(prog_name="itembank")
