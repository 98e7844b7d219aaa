"""Markdown tables that print a row at a time."""


def start_table(*header):
    """Print the header, and return a function that prints a row."""

    def print_row(*cells):
        texts = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells)
        print(f"| {' | '.join(texts)} |", flush=True)

    print()
    print_row(*header)
    print("|" + "---|" * len(header))
    return print_row
