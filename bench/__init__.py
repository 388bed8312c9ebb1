"""Speed, memory and accuracy against peers. Start with `python -m bench --help`."""
