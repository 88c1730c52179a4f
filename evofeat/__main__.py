"""Run the command line as `python -m evofeat`."""

from evofeat.cli import run_program

if __name__ == "__main__":
    run_program()
