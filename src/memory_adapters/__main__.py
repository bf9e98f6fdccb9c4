from memory_adapters.cli import main

main(prog_name="memory-adapters")
